package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A delay is one gate's reason for holding a step back. The zero value is none.
type delay struct {
	reason format.Reason
	// until is zero if there is no telling.
	until time.Time
	// why follows the subject's name in a sentence.
	why string
	// cluster is the one that is waited for, if any.
	cluster string
}

// A timing is the decision about when one step may start.
type timing struct {
	*decision
	step *Step
	// versions are those that an acceptance may name.
	versions []format.Version
	delays   []delay
}

// schedule sets the first of a step's delays as its wait, and works out when they
// are all over. The acceptances that let it through go into the audit trail.
func (d *decision) schedule(step *Step, versions []format.Version, delays ...delay) {
	t := timing{decision: d, step: step, versions: versions}
	if freeze, frozen := d.cluster.Frozen(d.Now); frozen {
		why := "waits for the end of a freeze"
		if freeze.Reason != "" {
			why += " (" + freeze.Reason + ")"
		}
		_, until := freeze.Span()
		delays = slices.Insert(delays, 0, delay{reason: format.Frozen, until: until, why: why})
	}
	if opens := d.cluster.Opens(d.Now); !opens.Equal(d.Now) {
		delays = append(delays, delay{reason: format.OutsideWindow, until: opens, why: "waits for a window"})
	}
	for _, delay := range delays {
		if a, ok := t.accepted(delay.reason, d.Now); ok && !slices.Contains(step.Accepted, a) {
			step.Accepted = append(step.Accepted, a)
		} else if !ok && delay.reason != "" {
			t.delays = append(t.delays, delay)
		}
	}
	if len(t.delays) == 0 {
		return
	}
	first := slices.MinFunc(t.delays, func(a, b delay) int { return cmp.Compare(rank(a.reason), rank(b.reason)) })
	step.Wait, step.why, step.cluster, step.At = first.reason, first.why, first.cluster, t.start()
	d.timings = append(d.timings, t)
}

func (t timing) accepted(reason format.Reason, at time.Time) (format.Acceptance, bool) {
	for _, a := range t.cluster.Accept {
		if slices.ContainsFunc(t.versions, func(v format.Version) bool {
			return a.Covers(format.Finding{Subject: t.step.Subject, Reason: reason}, v, at)
		}) {
			return a, true
		}
	}
	return format.Acceptance{}, false
}

// start is the first moment, once the delays are over, that is in a window and
// in no freeze. It is zero if that cannot be told.
func (t timing) start() (at time.Time) {
	for _, delay := range t.delays {
		if delay.until.IsZero() {
			return time.Time{}
		}
		if delay.until.After(at) {
			at = delay.until
		}
	}
	const lastYear = 9999 // A freeze that ends then is meant to have no end.
	for !at.IsZero() && at.Year() < lastYear {
		freeze, frozen := t.cluster.Frozen(at)
		_, thawed := t.accepted(format.Frozen, at)
		_, anytime := t.accepted(format.OutsideWindow, at)
		if frozen && !thawed {
			_, at = freeze.Span()
		} else if opens := t.cluster.Opens(at); !anytime && !opens.Equal(at) {
			at = opens
		} else {
			return at
		}
	}
	return time.Time{}
}

// reschedule keeps a step from promising a start before that of one which it comes
// after, or any start at all while it is blocked.
func (d *decision) reschedule() {
	var at func(step *Step) (_ time.Time, known bool)
	done := map[*Step]bool{}
	at = func(step *Step) (latest time.Time, known bool) {
		if step == nil {
			return latest, true
		}
		i := slices.IndexFunc(d.timings, func(t timing) bool { return t.step == step })
		if done[step] {
			return step.At, !step.Blocked && (step.Wait == "" || !step.At.IsZero())
		}
		done[step] = true
		latest, known = step.At, !step.Blocked && (step.Wait == "" || !step.At.IsZero())
		for _, subject := range step.After {
			other := d.verdicts[subject]
			theirs, ok := at(other.step)
			if known = known && ok && len(other.blockers) == 0; theirs.After(latest) {
				latest = theirs
			}
		}
		if i >= 0 && !known {
			step.At = time.Time{}
		} else if i >= 0 && latest.After(step.At) {
			t := d.timings[i]
			t.delays = []delay{{until: latest}}
			step.At = t.start()
			latest = step.At
		}
		return latest, known
	}
	for _, t := range d.timings {
		at(t.step)
	}
}

// scheduleComponent gates the start of a component's change. Putting drift back,
// undoing a failed step and recording what has happened are no such starts.
func (d *decision) scheduleComponent(v *verdict) {
	step, c := v.step, v.c
	proven, _ := step.Inventory.Proven()
	idle := d.seen.Live && step.Action == state.Apply && len(step.Put)+len(step.Delete) == 0 &&
		(step.Inventory.Applied == step.To || step.Inventory.Healthy != nil && proven.Version == step.To.Version)
	if !step.Moves() || step.Action == state.Rollback || idle {
		return
	}
	versions := []format.Version{concerned(step), v.desired}
	ticket := Ticket{Subject: step.Subject, version: v.desired, removal: c == nil}
	if c != nil && d.route.Tracks(v.name()) {
		if versions, ticket.version = append(versions, d.route.Target), (format.Version{}); step.From != step.To.Version && !step.From.IsZero() {
			d.schedule(step, versions) // It follows a hop, which has had its turn.
			return
		}
	}
	if d.reverts(step) {
		d.schedule(step, versions)
	} else {
		d.schedule(step, versions, d.queue(step, ticket)...)
	}
}

// reverts reports whether a step goes back to an older version, or to the
// inputs that were healthy before the present ones.
func (d *decision) reverts(step *Step) bool {
	proven, wasHealthy := step.Inventory.Proven()
	if step.Action == state.Remove {
		return !wasHealthy
	}
	if step.To.Version.Less(step.From) || wasHealthy && proven == step.To {
		return true
	}
	var ran []state.Target
	for _, e := range d.seen.Journal.Events {
		if h := e.Healthy; e.Subject == step.Subject && h != nil {
			ran = append(ran, state.Target{Version: h.Version, Source: h.Source})
		}
	}
	ran = slices.Compact(append(ran, proven))
	// Of two that have alternated, the later is the edit: landing it again is no revert.
	return len(ran) > 1 && ran[len(ran)-2] == step.To && slices.Index(ran, step.To) < slices.Index(ran, proven) && !step.From.Less(step.To.Version)
}

// scheduleLeg gates the start of a leg or, once it is in hand, of its next node or driver.
func (d *decision) scheduleLeg(v *verdict, l route.Leg) {
	rt := d.route
	var delays []delay
	if !l.Back && !rt.Back {
		goal := cmp.Or(rt.Goals[l.Pool.Name], rt.Target, l.To)
		delays = d.queue(v.step, Ticket{Subject: l.Subject, version: goal, begun: v.inHand})
	}
	if soaked := d.soakedAt(); !v.inHand && d.Now.Before(soaked) {
		delays = append(delays, delay{reason: format.Soaking, until: soaked, why: "waits while Kubernetes " + rt.Servers()[0].String() + " soaks"})
	}
	d.schedule(v.step, []format.Version{l.To, rt.Target, d.cluster.Kubernetes.Version}, delays...)
}

// soakedAt is when the last hop has had its soak.
func (d *decision) soakedAt() time.Time {
	masters, hopped := d.cluster.ControlPlane, d.seen.Journal.Hopped
	if masters.Driver == format.External {
		hopped = d.seen.Since
	}
	if masters.Soak == 0 || hopped.IsZero() || d.route.Back {
		return time.Time{}
	}
	return hopped.Add(masters.Soak).UTC()
}

// wake is when a wait may next be over. A soak that has run its time is looked
// at again ever less often, until its own reconciler confirms it.
func (d *decision) wake() (first time.Time) {
	for _, t := range d.timings {
		at := t.step.At
		if !at.IsZero() && !at.After(d.Now) {
			at = d.Now.Add(max(time.Second, d.Now.Sub(at)/2))
		}
		first = format.Sooner(first, at)
	}
	return first
}
