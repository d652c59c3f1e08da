package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// classify marks the components that a hop cannot go without, and those that
// cannot go without a hop.
func (d *decision) classify() {
	rt := d.route
	// These cannot reach their desired versions before the next hop.
	short := slices.DeleteFunc(slices.Clone(d.components), func(c *component) bool { return rt.Tracks(c.Name) || len(rt.Moves[c.Name]) <= 1 })
	for _, c := range d.components {
		v, moves := d.verdicts[c.subject], rt.Moves[c.Name]
		if !rt.Tracks(c.Name) {
			v.desired = rt.Configured(c.Name).Version
		}
		if v.step != nil && v.step.Action == state.Await && d.disrupting() {
			v.step, v.excused = nil, true // Its time to recover starts when upkeep stops disturbing it.
		}
		pending := v.step != nil && v.step.Moves() || v.external != ""
		suits := c.Version.IsZero() || !slices.ContainsFunc(d.seen.APIServers, func(server format.Version) bool {
			return !route.Supports(rt.Configured(c.Name), c.Version, server)
		})
		switch {
		case len(moves) > 0 && moves[0].Slot == 0:
			v.urgent = true
		case pending && !suits && len(moves) > 0 && len(rt.Stops) > 1:
			v.blockers = slices.DeleteFunc(v.blockers, func(f format.Finding) bool { return f.Reason == format.Incompatible })
			if v.parked = true; v.step != nil && v.step.Moves() {
				v.external, v.step.After = "", []format.Subject{format.ControlPlane}
			}
		case pending && c.movable() && !route.WithinSkew(c.Component.Component, c.Version, rt.KubernetesAt(0)) && !d.seen.Kubernetes().IsZero():
			v.blockers = append(v.blockers, format.Finding{Subject: v.subject, Reason: format.KubeletSkew,
				Message: fmt.Sprintf("%s %s is outside the skew policy under Kubernetes %s", c.Name, c.Version, d.seen.Kubernetes()),
				Remedy:  fmt.Sprintf("write %s: kubernetes, so that it follows the API servers", c.Name)})
		case v.external != "" && c.movable():
			v.parked = true
		case rt.Tracks(c.Name) || c.usesKubernetes:
			v.urgent = true
		case pending && !d.goesBack(c) && slices.ContainsFunc(short, func(o *component) bool { return d.reliesOn(c, o) }):
			v.parked = true
		default:
			v.urgent = rt.PrecedesHop(c.Stage)
		}
		if v.parked {
			short = include(short, c)
		}
	}
}

// reliesOn reports whether c needs other itself, and not just its stage to be over.
func (d *decision) reliesOn(c, other *component) bool {
	return slices.Contains(c.DependsOn, other.Name) || slices.ContainsFunc(c.needs, func(n need) bool { return d.provider(c, n) == other && d.lacks(c, n) })
}

// precedesPools reports whether a stage comes before the pools.
func precedesPools(stage format.Stage, back bool) bool { return (stage == "workloads") == back }

// prerequisites are the components that must be settled before a leg starts.
func (d *decision) prerequisites(l route.Leg, ordered []*verdict) map[*verdict]bool {
	last := len(d.route.Stops) == 1
	due := d.withCauses(ordered, func(v *verdict, c *component) bool {
		if c == nil {
			return !last
		}
		// Health is a matter of its own, which a reviewer can waive.
		pending := v.step != nil && v.step.Moves() || len(v.blockers) > 0 || v.external != "" || v.failure != nil && !v.unwell
		return pending && !d.replaced(c, v) && (v.urgent || last)
	})
	if l.Subject == format.ControlPlane {
		return due
	}
	return d.withCauses(ordered, func(v *verdict, c *component) bool {
		return due[v] && (c == nil || precedesPools(c.Stage, l.Back))
	})
}

// withCauses returns the chosen components and all that they wait for, apart from
// the settled and the parked. One that is leaving is offered without a component.
func (d *decision) withCauses(ordered []*verdict, chosen func(*verdict, *component) bool) map[*verdict]bool {
	found := map[*verdict]bool{}
	var add func(v *verdict)
	add = func(v *verdict) {
		if v == nil || found[v] || v.parked || v.settled() {
			return
		}
		if found[v] = true; v.step != nil {
			for _, subject := range v.step.After {
				add(d.verdicts[subject])
			}
		}
	}
	for _, v := range ordered {
		if chosen(v, v.c) {
			add(v)
		}
	}
	return found
}

// postpone makes the other components wait for the leg that is going ahead.
// If it goes only at a later time, that concerns those that cannot go sooner.
func (d *decision) postpone(subject format.Subject, first map[*verdict]bool, at time.Time) {
	rollout, open := d.seen.Journal.Rollouts[subject]
	for _, c := range d.components {
		v := d.verdicts[c.subject]
		mergedSince := open && subject != format.ControlPlane && rollout.Behind[c.Name] != c.inputs
		if v.step == nil || !v.step.Moves() || v.step.Action == state.Rollback || v.inHand || v.unwell || first[v] || mergedSince || v.step.At.Before(at) {
			continue
		}
		if v.postponed = true; !slices.Contains(v.step.After, subject) {
			v.step.After = append(v.step.After, subject)
		}
	}
}

// stuck reports whether something that v waits for, or v itself, needs more than time.
func (d *decision) stuck(v *verdict) bool {
	halted := func(v *verdict) bool {
		return len(v.blockers) > 0 || v.failure != nil || v.external != "" || v.step == nil && !v.excused || v.step != nil && v.step.Wait != ""
	}
	return halted(v) || slices.ContainsFunc(d.causes(v, queues{}), halted)
}
