package planner

import (
	"cmp"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An entry is a step and its place in the itinerary.
type entry struct {
	Step
	slot int
	turn turn
	// c is set if the step is a component's, and waits for a leg.
	c *component
}

// A turn is a place within a slot.
type turn int

const (
	atOnce turn = iota
	beforePools
	withPools
	afterPools
	withHop
)

// sequenceAll puts the steps that can be taken now, the later ones and the legs
// into the order in which the decisions to come will take them.
func (d *decision) sequenceAll(ordered []*verdict, legs []Step) []Step {
	rt := d.route
	var visits []*entry
	for _, v := range ordered {
		visits = append(visits, d.entries(v)...)
	}
	for slot := range len(rt.Stops) - 1 {
		d.bringForward(visits, slot)
	}
	lowers := map[int]bool{}
	for i, l := range rt.Legs {
		at := &entry{Step: legs[i], slot: l.Slot, turn: withHop}
		if l.Subject != format.ControlPlane {
			at.turn, lowers[l.Slot] = withPools, lowers[l.Slot] || l.Back
		}
		visits = append(visits, at)
	}
	for _, at := range visits {
		if at.c != nil && !precedesPools(at.c.Stage, lowers[at.slot] || rt.Back && at.slot < len(rt.Stops)-1) {
			at.turn = afterPools
		}
	}
	slices.SortStableFunc(visits, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.turn, b.turn)) })
	steps := make([]Step, len(visits))
	for i, at := range visits {
		steps[i] = at.Step
	}
	return steps
}

// entries are one component's steps, each as late as it can be.
func (d *decision) entries(v *verdict) (all []*entry) {
	rt, c, moves := d.route, v.c, d.route.Moves[v.name()]
	due := rt.Tracks(v.name())
	if len(moves) > 0 && moves[0].Slot == 0 {
		due, moves = true, moves[1:]
	}
	arrives := !due && len(moves) > 0 && moves[len(moves)-1].To == c.Version
	switch {
	case v.step == nil:
	case !v.postponed && !v.parked || len(rt.Legs) == 0:
		if all = append(all, &entry{Step: *v.step}); arrives && v.step.Moves() {
			return all // It need not wait after all.
		}
	case due:
		all = append(all, &entry{*v.step, 0, beforePools, c})
	case !arrives:
		all = append(all, &entry{*v.step, len(rt.Stops) - 1, beforePools, c})
	}
	for _, move := range moves {
		step := Step{After: []format.Subject{format.ControlPlane}, Step: state.Step{
			Subject: v.subject, Action: state.Apply, From: move.From, To: state.Target{Version: move.To}, Inventory: d.seen.Inventories[v.name()],
		}}
		if c.Observe != nil {
			if step.Action = state.Upgrade; len(c.Command) == 0 {
				step.Wait = format.WaitingForExternal
			}
		}
		all = append(all, &entry{step, move.Slot, beforePools, c})
	}
	return all
}

// bringForward brings forward to a slot what will not be left until later: a change
// that suits the slot's Kubernetes, and either comes before any hop or is waited
// for by one that is due. It foresees what classify and prerequisites will find.
func (d *decision) bringForward(visits []*entry, slot int) {
	rt := d.route
	down := func(at *entry) bool { return at.To.Version.Less(at.From) }
	var due, free []*entry
	var short []*component
	ahead := map[*component][]*entry{}
	for _, at := range visits {
		if at.slot >= slot {
			ahead[at.c] = append(ahead[at.c], at)
		}
	}
	for _, c := range d.components {
		own := ahead[c]
		if len(own) == 0 {
			continue
		}
		next, configured := own[0], rt.Configured(c.Name)
		switch {
		case next.slot == slot:
			if due = append(due, next); len(own) > 1 && !rt.Tracks(c.Name) {
				short = append(short, c)
			}
		case rt.Tracks(c.Name):
		case len(own) > 1 || !configured.Version.IsZero() && !route.Supports(configured, configured.Version, rt.KubernetesAt(slot)),
			!down(next) && !c.usesKubernetes && slices.ContainsFunc(short, func(o *component) bool { return d.reliesOn(c, o) }):
			short = append(short, c)
		case c.usesKubernetes || rt.PrecedesHop(c.Stage) || d.outlived(c, slot+1):
			next.slot, due = slot, append(due, next)
		default:
			free = append(free, next)
		}
	}
	for ; len(due) > 0; due = due[1:] {
		first := due[0]
		for _, at := range free {
			waits := first.c.follows(at.c)
			if down(first) {
				waits = at.c.follows(first.c) && down(at)
			}
			if waits && at.slot != slot {
				at.slot, due = slot, append(due, at)
			}
		}
	}
}
