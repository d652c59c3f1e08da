package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// confirmation is how long a reconciler has to commit that its soak is over,
// before the clusters that wait for it stop promising a time.
const confirmation = 2 * time.Minute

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
		await := func(what string, trouble bool) {
			if !troubled {
				troubled, t.earlier = trouble, delay{format.WaitingForWave, time.Time{}, "waits for " + who + what, peer.Name}
			}
		}
		for _, p := range peer.progress(t) {
			switch trouble := peer.trouble(); {
			case !p.wants && !t.version.IsZero() && p.withdrawn == t.version:
				await(", which has gone back from "+t.version.String(), true)
			case !p.wants && len(peer.Faults) == 0:
			case trouble != "" || p.paused:
				await(", which "+cmp.Or(trouble, "has it paused"), true)
			case t.begun:
			case !p.healthy || p.unwell && wave.Soak == 0:
				await(" to "+t.goal(), false)
			case wave.Soak > 0 && (!p.soaked || at.Now.Before(p.since.Add(wave.Soak))): // The soak may have been lengthened.
				t.soak = longer(t.soak, soaking(who, peer.Name, p.since, wave.Soak, at))
			}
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
