package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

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
	// unwell means that it has arrived in a cluster that is not well.
	unwell bool
	// withdrawn is a version that it has wanted, and gone back from.
	withdrawn format.Version
}

// progress has an entry for each part of the peer that the ticket may have to wait for.
func (p Peer) progress(t Ticket) []progress {
	if name, isComponent := t.Subject.Component(); isComponent {
		return []progress{p.componentProgress(t, name)}
	}
	all := []progress{p.kubernetesProgress(t.version)}
	for _, pool := range p.Pools {
		if t.Subject != format.ControlPlane && p.MovesAlone(pool) {
			all = append(all, p.poolProgress(pool, t.version))
		}
	}
	return all
}

func (p Peer) componentProgress(t Ticket, name string) progress {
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
		paused: c.Paused, soaked: runs.Soaked, since: runs.Since, withdrawn: format.Withdrawn(runs.Withdrawn, runs.Desired, c.Version),
		healthy: listed && (runs.Phase == "" || runs.Phase == format.PhaseCurrent) && !p.Stale[name] &&
			(follows || c.Version.IsZero() || runs.Observed == c.Version || c.Observe != nil && runs.Observed.Meets(c.Version)),
	}
}

func (p Peer) kubernetesProgress(target format.Version) progress {
	k := p.Status.Kubernetes
	desired := p.Kubernetes.Version
	if p.Kubernetes.FollowsKubelets {
		desired = k.Desired
	} else if newest, ok := route.NewestRelease(p.Kubernetes.Releases, desired.Minor()); ok && !desired.HasPatch() {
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
	since := p.Status.SoakingSince(p.Cluster)
	if k.Soaked {
		since = k.Since // Nodes that come and go later do not undo a soak.
	}
	return progress{
		wants: !desired.IsZero() && route.Covers(desired, target), healthy: healthy, soaked: k.Soaked, since: since,
		unwell: !k.Soaked && !k.UnwellSince.IsZero(), withdrawn: format.Withdrawn(k.Withdrawn, k.Desired, desired),
	}
}

func (p Peer) poolProgress(pool format.Pool, target format.Version) progress {
	runs, listed := p.Status.Pools[pool.Name]
	desired := cmp.Or(pool.Version, p.Status.Kubernetes.Observed)
	if runs.Desired.Minor() == desired.Minor() && (!desired.HasPatch() || runs.Desired.Release() == desired.Release()) {
		desired = runs.Desired // It has the patch.
	}
	behind := slices.ContainsFunc(runs.Observed, func(v format.Version) bool { return !v.Reaches(desired, false) })
	return progress{
		wants:   !desired.IsZero() && route.Covers(desired, target),
		healthy: listed && (runs.Soaked && runs.Desired == desired || !behind && runs.Rolling == nil && p.Status.Phase != format.PhaseUpgrading),
		soaked:  runs.Soaked && runs.Desired == desired, since: p.Status.PoolSoakingSince(pool.Name),
		unwell: !runs.Soaked && !p.Status.Kubernetes.UnwellSince.IsZero(),
	}
}
