package planner

import (
	"cmp"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A visit is a step and its place in the itinerary.
type visit struct {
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

// itinerary puts the steps that can be taken now, the later ones and the legs
// into the order in which the decisions to come will take them.
func (d *decision) itinerary(ordered []*verdict, legs []Step) []Step {
	j := d.journey
	var visits []*visit
	for _, v := range ordered {
		visits = append(visits, d.visits(v)...)
	}
	for slot := range len(j.stops) - 1 {
		d.hasten(visits, slot)
	}
	lowers := map[int]bool{}
	for i, l := range j.legs {
		at := &visit{Step: legs[i], slot: l.Slot, turn: withHop}
		if l.subject != format.ControlPlane {
			at.turn, lowers[l.Slot] = withPools, lowers[l.Slot] || l.back
		}
		visits = append(visits, at)
	}
	for _, at := range visits {
		if at.c != nil && !precedesPools(at.c.Stage, lowers[at.slot] || j.back && at.slot < len(j.stops)-1) {
			at.turn = afterPools
		}
	}
	slices.SortStableFunc(visits, func(a, b *visit) int { return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.turn, b.turn)) })
	steps := make([]Step, len(visits))
	for i, at := range visits {
		steps[i] = at.Step
	}
	return steps
}

// visits are one component's steps, each as late as it can be.
func (d *decision) visits(v *verdict) (all []*visit) {
	j, c, moves := d.journey, v.c, d.journey.addons[v.name()]
	due := j.tracks(v.name())
	if len(moves) > 0 && moves[0].Slot == 0 {
		due, moves = true, moves[1:]
	}
	arrives := !due && len(moves) > 0 && moves[len(moves)-1].To == c.Version
	switch {
	case v.step == nil:
	case !v.postponed && !v.parked || len(j.legs) == 0:
		if all = append(all, &visit{Step: *v.step}); arrives && v.step.Moves() {
			return all // It need not wait after all.
		}
	case due:
		all = append(all, &visit{*v.step, 0, beforePools, c})
	case !arrives:
		all = append(all, &visit{*v.step, len(j.stops) - 1, beforePools, c})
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
		all = append(all, &visit{step, move.Slot, beforePools, c})
	}
	return all
}

// hasten brings forward to a slot what will not be left until later: a change
// that suits the slot's Kubernetes, and either comes before any hop or is waited
// for by one that is due. It foresees what classify and prerequisites will find.
func (d *decision) hasten(visits []*visit, slot int) {
	j := d.journey
	down := func(at *visit) bool { return at.To.Version.Less(at.From) }
	var due, free []*visit
	var short []*component
	ahead := map[*component][]*visit{}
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
		next, configured := own[0], j.configured(c.Name)
		switch {
		case next.slot == slot:
			if due = append(due, next); len(own) > 1 && !j.tracks(c.Name) {
				short = append(short, c)
			}
		case j.tracks(c.Name):
		case len(own) > 1 || !configured.Version.IsZero() && !supports(configured, configured.Version, j.kubernetesAt(slot)),
			!down(next) && !c.usesKubernetes && slices.ContainsFunc(short, func(o *component) bool { return d.reliesOn(c, o) }):
			short = append(short, c)
		case c.usesKubernetes || j.precedesHop(c.Stage) || d.outlived(c, slot+1):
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
