// Package planner decides what a cluster needs. It is pure: what is wanted and
// what was seen go in; steps, findings and waits come out. The loop acts on the
// same [Plan] that "upkeep plan" prints.
//
// Three calls follow the flow of a pass: package route chooses the versions to
// render, [Prepare] turns the renders into objects to look for, and [Decide]
// compares them with what was found.
package planner

import (
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Plan is the decision for one cluster.
type Plan struct {
	// Steps are in an order in which they could run one after another.
	Steps []Step
	// Blockers keep a subject from starting; they include failed renders.
	Blockers []format.Finding
	// Failures are those of earlier steps that still stand.
	Failures []format.Finding
	Warnings []format.Finding
	// Unchecked are the findings that could not be ruled out, as without the cluster.
	Unchecked []format.Reason
	Next      *format.Next
	// Wake is when a wait may be over, if that is known.
	Wake time.Time
	// Queue has the changes that the waves gate. They wait until Moment.Peers is given.
	Queue []Ticket
	// Claim is set if no step may start before the cluster has taken a slot of its wave.
	Claim *Step
	// Busy means that it keeps a slot that it has.
	Busy bool
	// Components includes those that are yet to be removed.
	Components map[string]Standing
	Kubernetes Kubernetes
}

// A Step is a piece of work and what holds it back.
type Step struct {
	state.Step
	// After are the subjects that must be healthy at their new version first.
	After []format.Subject
	// Wait is why the step may not start, other steps aside, and At when it can, if that is known.
	Wait    format.Reason
	At      time.Time
	Blocked bool
	// Retry means that the same step has failed before.
	Retry bool
	// Driver is set on a step of the control plane or a pool.
	Driver format.Driver

	why, cluster string // of its delay
	needsSlot    bool
}

// Ready reports whether the step may start now.
func (s Step) Ready() bool { return len(s.After) == 0 && s.Wait == "" && !s.Blocked }

// Moves reports whether the step takes its subject to another version or
// source, as opposed to keeping it where it is.
func (s Step) Moves() bool {
	return s.Action == state.Apply || s.Action == state.Remove || s.Action == state.Rollback || s.Action == state.Upgrade
}

// A Standing is where a component stands.
type Standing struct {
	Desired format.Version
	Phase   format.Phase
	// Message says what it waits for, or what else is worth knowing.
	Message string
	Health  state.Health
}

// A Moment is the circumstances of a decision.
type Moment struct {
	Now time.Time
	// Hold is SourceUnavailable or Locked, if either applies.
	Hold format.Reason
	// Commit is the one decided on.
	Commit string
	// Allowed are the beginnings of the commands that may be run. In a Preview,
	// none at all means that they are not known.
	Allowed []string
	Preview bool
	// Finishing means that nothing new is to begin.
	Finishing bool
	// Peers are all of the fleet's clusters.
	Peers []Peer
	// Unclaimed has the steps wait that would need a free slot to be claimed first.
	Unclaimed bool
}

// Decide works out what the cluster needs next.
func Decide(w *Wanted, seen state.Cluster, at Moment) Plan {
	d := newDecision(w, seen, at)
	var p Plan
	d.preflight()
	ordered := d.inOrder()
	for _, v := range ordered {
		if v.step != nil {
			v.step.Blocked = len(v.blockers) > 0
		}
	}
	legs := d.upgrade(&p, ordered)
	d.reschedule()
	d.driveAddons(&p.Kubernetes)
	d.uncordon(&p.Kubernetes)

	p.Components, p.Warnings = map[string]Standing{}, d.route.Warnings
	p.Unchecked = slices.Compact(slices.Sorted(slices.Values(d.unchecked)))
	known := queues{}
	for _, v := range ordered {
		p.Components[v.name()] = d.standing(v, known)
		p.Blockers = append(p.Blockers, v.blockers...)
		if v.failure != nil {
			p.Failures = append(p.Failures, *v.failure)
		}
		p.Warnings = append(p.Warnings, d.driftWarnings(v)...)
	}
	p.Steps = d.sequenceAll(ordered, legs)
	p.Wake, p.Queue, p.Claim, p.Busy = d.wake(), d.tickets, d.claim(p.Steps), d.busy(p)
	var next *format.Next
	for _, v := range ordered {
		if !v.postponed && (!v.parked || len(legs) == 0) {
			next = earlier(next, d.next(v))
		}
	}
	p.Next = earlier(next, p.Next)
	return p
}

// A decision is the working state of one call of Decide.
type decision struct {
	*Wanted
	Moment
	seen      state.Cluster
	route     *route.Route
	listed    listings
	verdicts  map[format.Subject]*verdict
	unchecked []format.Reason
	timings   []timing
	tickets   []Ticket
}

// A verdict is what one component needs, first on its own and then in order.
type verdict struct {
	subject format.Subject
	// c is set if the subject is a component that is wanted.
	c        *component
	desired  format.Version
	pausedAt string
	step     *Step
	blockers []format.Finding
	failure  *format.Finding
	health   state.Health
	// unwell means that something the component already runs is unhealthy.
	unwell  bool
	drifted []state.Ref
	// external says what the component waits for another tool to do.
	external string
	// inHand means that the step has started, and may finish whatever happens.
	inHand bool

	// An urgent component goes before the next hop, and a parked one cannot. A
	// postponed one could, but its stage comes after the leg that is going ahead.
	urgent, parked, postponed bool
	// excused means that it is unwell while upkeep disturbs the cluster.
	excused bool
}

// settled reports whether the component is healthy at its desired version.
func (v *verdict) settled() bool {
	// What was observed is recorded first, unless a pause forbids it, so that the log reads in order.
	idle := v.step == nil || v.step.Action == state.Tidy || v.step.Action == state.Observe && v.step.Wait != ""
	return idle && len(v.blockers) == 0 && v.failure == nil && v.external == "" && v.health.OK()
}

func (v *verdict) name() string { return v.subject.Short() }

func newDecision(w *Wanted, seen state.Cluster, at Moment) *decision {
	d := &decision{Wanted: w, Moment: at, seen: seen, listed: w.listings, verdicts: map[format.Subject]*verdict{}}
	d.route = route.Find(w.cluster, seen, at.Now)
	if d.listed == nil {
		d.listed = newListings(seen.Inventories)
	}
	for _, c := range w.components {
		if c.Observe != nil {
			d.verdicts[c.subject] = d.observed(c)
		} else {
			d.verdicts[c.subject] = d.managed(c)
		}
		d.verdicts[c.subject].c = c
	}
	for name, inventory := range seen.Inventories {
		if w.byName[name] == nil {
			d.verdicts[format.ComponentSubject(name)] = d.removed(inventory)
		}
	}
	for subject, hand := range seen.Journal.InHand {
		// A removal that died after deleting its inventory still owes its event.
		if hand.Action == state.Remove && d.verdicts[subject] == nil {
			d.verdicts[subject] = d.removed(state.Inventory{Component: subject.Short()})
		}
	}
	for _, v := range d.verdicts {
		d.accept(v)
	}
	d.classify()
	for _, v := range d.verdicts {
		d.gate(v)
	}
	return d
}
