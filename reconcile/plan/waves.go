package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/plan/internal/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// confirmation is how long a reconciler has to commit that its soak is over,
// before the clusters that wait for it stop promising a time.
const confirmation = 2 * time.Minute

// A Peer is a cluster of the fleet, as Git tells of it.
type Peer struct {
	format.Cluster
	Status format.Status
	// Stale has the components whose files have changed since they were last healthy.
	Stale map[string]bool
}

// WaveName is the peer's wave. A file too broken to say is where it was last.
func (p Peer) WaveName() string {
	if _, rank := format.WaveOf(p.Waves, p.Wave); len(p.Faults) > 0 && rank == len(p.Waves) {
		return p.Status.Wave
	}
	return p.Wave
}

// A Ticket is a change that waits its turn among the waves.
type Ticket struct {
	Subject format.Subject
	// version is where the subject is bound; zero for any.
	version format.Version
	removal bool
	// begun means that it is under way, so that only trouble stops it.
	begun bool

	// These are the answers that it was given.
	earlier, soak, slot delay
	needsSlot           bool
}

// Outdated reports whether the peers now give one of a plan's tickets another answer.
func Outdated(cluster format.Cluster, queue []Ticket, at Moment) bool {
	return slices.ContainsFunc(queue, func(t Ticket) bool {
		fresh := t.answered(cluster, at)
		return fresh.earlier != t.earlier || fresh.slot != t.slot || fresh.soak.reason != t.soak.reason || !fresh.soak.until.Equal(t.soak.until)
	})
}

// queue returns the delays that the waves put on a step.
func (d *decision) queue(step *Step, t Ticket) []delay {
	wave, rank := format.WaveOf(d.cluster.Waves, d.cluster.Wave)
	if rank == 0 && wave.MaxParallel == nil {
		return nil
	}
	t = t.answered(d.cluster, d.Moment)
	d.tickets, step.needsSlot = append(d.tickets, t), t.needsSlot
	if t.needsSlot && d.Unclaimed {
		t.slot = delay{reason: format.WaitingForWave, why: "waits to take a slot in wave " + wave.Name}
	}
	return []delay{t.earlier, t.slot, t.soak}
}

func (t Ticket) answered(cluster format.Cluster, at Moment) Ticket {
	t.earlier, t.soak, t.slot, t.needsSlot = delay{}, delay{}, delay{}, false
	if at.Peers == nil {
		t.earlier = delay{reason: format.WaitingForWave, why: "waits for earlier waves"}
		return t
	}
	_, own := format.WaveOf(cluster.Waves, cluster.Wave)
	var troubled bool
	for _, peer := range at.Peers {
		wave, rank := format.WaveOf(cluster.Waves, peer.WaveName())
		if rank >= own {
			continue
		}
		// One peer is named, and seldom another: each change of name is a commit in every cluster that waits.
		who := fmt.Sprintf("%s in wave %s", peer.Name, wave.Name)
		switch p, trouble := peer.progress(t), peer.trouble(); {
		case troubled, !p.wants && len(peer.Faults) == 0:
		case trouble != "" || p.paused:
			troubled, t.earlier = true, delay{format.WaitingForWave, time.Time{}, "waits for " + who + ", which " + cmp.Or(trouble, "has it paused"), peer.Name}
		case t.begun:
		case !p.healthy:
			t.earlier = delay{format.WaitingForWave, time.Time{}, "waits for " + who + " to " + t.goal(), peer.Name}
		case !p.soaked && wave.Soak > 0:
			t.soak = longer(t.soak, soaking(who, peer.Name, p.since, wave.Soak, at))
		}
	}
	if !t.begun {
		t.slot, t.needsSlot = slot(cluster, at.Peers)
	}
	return t
}

func (t Ticket) goal() string {
	switch {
	case t.removal:
		return "remove it"
	case t.version.IsZero():
		return "be healthy on it"
	}
	return "be healthy on " + t.version.String()
}

// soaking is the delay of a soak that its cluster has not confirmed. Only a
// preview takes the clock's word for its end: silence is not health.
func soaking(who, name string, since time.Time, soak time.Duration, at Moment) delay {
	switch end := since.Add(soak).UTC(); {
	case at.Preview && !since.IsZero() && !at.Now.Before(end):
		return delay{}
	case since.IsZero() || at.Now.After(end.Add(confirmation)):
		return delay{format.Soaking, time.Time{}, "waits for the reconciler of " + who + " to confirm that it is still well after its soak", name}
	default:
		return delay{format.Soaking, end, "waits while it soaks on " + who, name}
	}
}

func longer(a, b delay) delay {
	if a.reason == "" || b.reason != "" && !a.until.IsZero() && (b.until.IsZero() || b.until.After(a.until)) {
		return b
	}
	return a
}

// slot returns the delay for want of a slot, or else whether one has yet to be claimed.
func slot(cluster format.Cluster, peers []Peer) (_ delay, unclaimed bool) {
	wave, _ := format.WaveOf(cluster.Waves, cluster.Wave)
	if wave.MaxParallel == nil {
		return delay{}, false
	}
	full := delay{reason: format.WaitingForWave, why: fmt.Sprintf("waits for a slot in wave %s, which has %d", wave.Name, *wave.MaxParallel)}
	free := *wave.MaxParallel
	for _, peer := range peers {
		switch holds := peer.Status.Slot == wave.Name; {
		case peer.Name == cluster.Name && holds:
			return delay{}, false
		case peer.Name != cluster.Name && peer.WaveName() == wave.Name && (holds || peer.Status.Phase == format.PhaseUpgrading):
			stalled := cmp.Or(peer.trouble(), map[format.Phase]string{format.PhaseBlocked: "is blocked", format.PhasePaused: "is paused"}[peer.Status.Phase])
			if free--; stalled != "" && full.cluster == "" {
				full.why, full.cluster = fmt.Sprintf("%s; %s holds one, and %s", full.why, peer.Name, stalled), peer.Name
			}
		}
	}
	if free > 0 {
		return delay{}, true
	}
	return full, false
}

// trouble says why a peer vouches for nothing, whatever it runs.
func (p Peer) trouble() string {
	switch phase := p.Status.Phase; {
	case len(p.Faults) > 0 || phase == format.PhaseInvalid:
		return "is invalid"
	case phase == format.PhaseFailed:
		return "has failed"
	case phase == format.PhaseUnreachable, slices.ContainsFunc(p.Status.Failures, func(f format.Finding) bool { return f.Reason == format.WrongCluster }):
		return "is unreachable"
	case p.PausedAt != "" || p.Status.Paused != nil || phase == format.PhasePaused && !p.partlyPaused():
		return "is paused"
	}
	return ""
}

// partlyPaused reports whether a pool or a component is paused, which concerns that alone.
func (p Peer) partlyPaused() bool {
	return slices.ContainsFunc(p.Pools, func(pool format.Pool) bool { return pool.Paused }) ||
		slices.ContainsFunc(slices.Concat(p.Components, p.Disabled), func(c format.Component) bool { return c.Paused })
}

// progress is how far a peer has come with a ticket's change.
type progress struct {
	wants, paused, healthy, soaked bool
	since                          time.Time
}

func (p Peer) progress(t Ticket) progress {
	name, isComponent := t.Subject.Component()
	if !isComponent {
		return p.kubernetesProgress(t.version)
	}
	runs, listed := p.Status.Components[name]
	i := slices.IndexFunc(p.Components, func(c format.Component) bool { return c.Name == name })
	if t.removal || i < 0 {
		return progress{wants: t.removal && i < 0 && listed}
	}
	c := p.Components[i]
	// An observed component without a version wants whatever it has been given.
	follows := c.TracksKubernetes() || c.Observe != nil && c.Version.IsZero()
	return progress{
		wants:  c.Version.Meets(t.version) || follows && runs.Observed.Meets(t.version),
		paused: c.Paused, soaked: runs.Soaked, since: runs.Since,
		healthy: listed && (runs.Phase == "" || runs.Phase == format.PhaseCurrent) && !p.Stale[name] &&
			(follows || c.Version.IsZero() || runs.Observed == c.Version || c.Observe != nil && runs.Observed.Meets(c.Version)),
	}
}

func (p Peer) kubernetesProgress(target format.Version) progress {
	k := p.Status.Kubernetes
	desired := p.Kubernetes.Version
	if p.Kubernetes.FollowsKubelets {
		desired = k.Desired
	} else if newest, ok := route.Newest(p.Kubernetes.Releases, desired.Minor()); ok && !desired.HasPatch() {
		desired = newest
	}
	arrived := func(goal format.Version, versions ...format.Version) bool {
		// Only a skipped node is left behind in a cluster that is content.
		content := (k.Soaked || p.Status.Phase == format.PhaseCurrent) && goal.Reaches(desired, false)
		return content || !slices.ContainsFunc(versions, func(v format.Version) bool { return !v.Reaches(desired, false) })
	}
	healthy := k.Observed.Reaches(desired, false) && arrived(k.Desired, k.Kubelets...) && (k.Soaked || p.Status.Phase != format.PhaseUpgrading)
	for _, pool := range p.Pools {
		runs := p.Status.Pools[pool.Name]
		healthy = healthy && (pool.Held() || arrived(runs.Desired, runs.Observed...))
	}
	return progress{wants: !desired.IsZero() && covers(desired, target), healthy: healthy, soaked: k.Soaked, since: p.Status.SoakingSince(p.Cluster)}
}
