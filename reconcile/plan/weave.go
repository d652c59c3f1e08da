package plan

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// configured is a component as the cluster's file has it, before any routing.
func (j *journey) configured(name string) format.Component {
	if i := slices.IndexFunc(j.cluster.Components, func(c format.Component) bool { return c.Name == name }); i >= 0 {
		return j.cluster.Components[i]
	}
	return format.Component{}
}

func (j *journey) tracks(name string) bool { return j.configured(name).TracksKubernetes() }

// precedesHop reports whether a stage comes before the control plane.
func (j *journey) precedesHop(stage format.Stage) bool { return (stage == "webhooks") != j.back }

// classify marks the components that a hop cannot go without, and those that
// cannot go without a hop.
func (d *decision) classify() {
	j := d.journey
	for _, c := range d.components {
		v, moves := d.verdicts[c.Name], j.addons[c.Name]
		if !j.tracks(c.Name) {
			v.desired = j.configured(c.Name).Version
		}
		if v.step != nil && v.step.Action == state.Await && d.disrupting() {
			v.step, v.excused = nil, true // Its time to recover starts when upkeep stops disturbing it.
		}
		pending := v.step != nil && v.step.Moves() || v.external != ""
		suits := c.Version.IsZero() || supports(j.configured(c.Name), c.Version, j.kubernetesAt(0))
		switch {
		case len(moves) > 0 && moves[0].Slot == 0:
			v.urgent = true
		case pending && !suits && len(moves) > 0 && len(j.stops) > 1:
			v.blockers = slices.DeleteFunc(v.blockers, func(f format.Finding) bool { return f.Reason == format.Incompatible })
			if v.parked = true; v.step != nil && v.step.Moves() {
				v.external, v.step.After = "", []format.Subject{format.ControlPlane}
			}
		case pending && c.Observe == nil && !withinSkew(c.Component.Component, c.Version, j.kubernetesAt(0)) && !d.seen.Kubernetes().IsZero():
			v.blockers = append(v.blockers, format.Finding{Subject: v.subject(), Reason: format.KubeletSkew,
				Message: fmt.Sprintf("%s %s is outside the skew policy under Kubernetes %s", c.Name, c.Version, d.seen.Kubernetes()),
				Remedy:  fmt.Sprintf("write %s: kubernetes, so that it follows the API servers", c.Name)})
		case v.external != "" && c.Observe == nil:
			v.parked = true
		case j.tracks(c.Name) || c.usesKubernetes || j.precedesHop(c.Stage):
			v.urgent = true
		case pending:
			v.parked = slices.ContainsFunc(d.components, func(o *component) bool { return d.verdicts[o.Name].parked && d.reliesOn(c, o) })
		}
	}
}

// reliesOn reports whether c needs other itself, and not just its stage to be over.
func (d *decision) reliesOn(c, other *component) bool {
	return slices.Contains(c.DependsOn, other.Name) || slices.ContainsFunc(c.needs, func(n need) bool { return d.provider(c, n) == other && d.lacks(c, n) })
}

// prerequisites are the components that must be settled before a leg starts,
// with all that those in turn wait for.
func (d *decision) prerequisites(l leg, ordered []*verdict) map[string]bool {
	first := map[string]bool{}
	var add func(v *verdict)
	add = func(v *verdict) {
		if v == nil || first[v.name] || v.parked || v.settled() {
			return
		}
		if first[v.name] = true; v.step != nil {
			for _, subject := range v.step.After {
				add(d.verdicts[subject.Short()])
			}
		}
	}
	last := len(d.journey.stops) == 1
	for _, v := range ordered {
		c := d.byName[v.name]
		// Health is a matter of its own, which a reviewer can waive.
		pending := v.step != nil && v.step.Moves() || len(v.blockers) > 0 || v.external != "" || v.failure != nil && !v.unwell
		switch {
		case c != nil && (!pending || d.replaced(c, v)):
		case c == nil && !last, c != nil && v.urgent && (!last || c.Stage != "workloads"):
			add(v)
		case c != nil && last && l.subject != format.ControlPlane && (c.Stage == "workloads") == l.back:
			add(v)
		}
	}
	return first
}

// postpone makes the other components wait for the leg that is going ahead.
func (d *decision) postpone(subject format.Subject, first map[string]bool) {
	rollout, open := d.seen.Journal.Rollouts[subject]
	for _, c := range d.components {
		v := d.verdicts[c.Name]
		mergedSince := open && subject != format.ControlPlane && rollout.Behind[c.Name] != c.inputs
		if v.step == nil || !v.step.Moves() || v.step.Action == state.Rollback || v.inHand || v.unwell || first[c.Name] || mergedSince {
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
	return halted(v) || slices.ContainsFunc(d.causes(v), halted)
}

// itinerary puts the steps that can be taken now, the later ones and the legs into one order.
func (d *decision) itinerary(ordered []*verdict, legs []Step) []Step {
	j, last := d.journey, len(d.journey.stops)-1
	type entry struct {
		slot, rank int
		step       Step
	}
	const (
		component = iota
		pool
		workload
		hop
	)
	var entries []entry
	later := func(slot int, stage format.Stage, step Step) {
		rank := component
		if stage == "workloads" && !j.back {
			rank = workload
		}
		entries = append(entries, entry{slot, rank, step})
	}
	for _, v := range ordered {
		c, moves := d.byName[v.name], j.addons[v.name]
		if len(moves) > 0 && moves[0].Slot == 0 {
			moves = moves[1:]
		}
		held := c != nil && (v.postponed || v.parked) && len(j.legs) > 0
		switch {
		case v.step == nil || held && len(moves) > 0 && moves[len(moves)-1].To == c.Version:
		case held && !(j.tracks(v.name) && last > 0):
			later(last, c.Stage, *v.step)
		default:
			entries = append(entries, entry{0, component, *v.step})
			if !j.tracks(v.name) && len(moves) > 0 && moves[len(moves)-1].To == v.step.To.Version {
				moves = nil // It need not wait after all.
			}
		}
		for _, move := range moves {
			step := Step{After: []format.Subject{format.ControlPlane}, Step: state.Step{
				Subject: v.subject(), Action: state.Apply, From: move.From, To: state.Target{Version: move.To}, Inventory: d.seen.Inventories[v.name],
			}}
			if c.Observe != nil {
				if step.Action = state.Upgrade; len(c.Command) == 0 {
					step.Wait = format.WaitingForExternal
				}
			}
			later(move.Slot, c.Stage, step)
		}
	}
	for i, l := range j.legs {
		rank := pool
		if l.subject == format.ControlPlane {
			rank = hop
		}
		entries = append(entries, entry{l.Slot, rank, legs[i]})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return (a.slot-b.slot)*(hop+1) + a.rank - b.rank })
	steps := make([]Step, len(entries))
	for i, e := range entries {
		steps[i] = e.step
	}
	return steps
}
