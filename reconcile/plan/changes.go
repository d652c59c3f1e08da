package plan

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Foresee compares what runs with what will at the end of the way.
func Foresee(w *Wanted, seen state.Cluster, at Moment) Impact {
	d := newDecision(w, seen, at)
	impact := Impact{Drains: d.journey.drains()}
	earlier, wanted := map[state.Ref]state.Manifest{}, map[state.Ref]bool{}
	names := make([]string, 0, len(w.components))
	for _, c := range w.components {
		names = append(names, c.Name)
		for _, m := range c.last().Manifests {
			wanted[m.Ref] = true
		}
	}
	for _, name := range slices.Concat(sortedKeys(w.former), sortedKeys(seen.Inventories)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if ran, _ := d.ran(name); ran != nil {
			for _, m := range ran.Manifests {
				earlier[m.Ref] = m
			}
		}
	}

	told := map[state.Ref]bool{}
	for _, name := range names {
		if slices.Contains(w.incomplete, name) {
			continue // Its blocker speaks for it.
		}
		ran, known := d.ran(name)
		if !known {
			impact.Unknown = append(impact.Unknown, name)
		}
		for _, change := range slices.Concat(d.arrivals(name, earlier, known), d.departures(name, ran, wanted)) {
			if told[change.Ref] {
				continue // Several components may render one object.
			}
			if change.Component, told[change.Ref] = name, true; change.Kind == "Secret" {
				change.Before, change.After = masked(change.Before, change.After)
			}
			impact.Changes = append(impact.Changes, change)
		}
	}
	return impact
}

// ran returns what a component runs now, which is nil for nothing, and whether that is known.
func (d *decision) ran(name string) (_ *component, known bool) {
	if former := d.former[name]; former != nil {
		return former, true
	}
	c := d.byName[name]
	switch proven, runs := d.seen.Inventories[name].Proven(); {
	case !runs, c != nil && c.Observe != nil, d.seen.Live && len(d.seen.Inventories[name].Entries) == 0:
		return nil, true
	case c != nil && proven.Version == c.Version && (proven.Source == c.target.Source || proven.Source == ""):
		return c, true
	}
	return nil, false
}

// arrivals are the changes to the objects that a component will render.
func (d *decision) arrivals(name string, earlier map[state.Ref]state.Manifest, known bool) (changes []Change) {
	c := d.byName[name]
	if c == nil {
		return nil
	}
	put := map[state.Ref]bool{}
	if step := d.verdicts[name].step; step != nil {
		for _, m := range step.Put {
			put[m.Ref] = true
		}
	}
	for _, m := range c.last().Manifests {
		before, had := earlier[m.Ref]
		_, exists := d.seen.Objects[m.Ref]
		change := Change{Ref: m.Ref, Effect: Updated, Before: before.Body, After: m.Body}
		switch {
		case had && before.Digest == m.Digest && !put[m.Ref], !had && !known && !put[m.Ref], m.Once() && (exists || had && !d.seen.Live):
			continue
		case d.seen.Live && !exists, !d.seen.Live && !had:
			change.Effect, change.Before = Created, nil
		case had:
			change.Effect, change.Fields = effect(before.Body, m)
		}
		changes = append(changes, change)
	}
	return changes
}

// departures are the objects that a component runs now, and that none will render.
func (d *decision) departures(name string, ran *component, wanted map[state.Ref]bool) (changes []Change) {
	var step state.Step
	if v := d.verdicts[name]; v != nil && v.step != nil {
		step = v.step.Step
	}
	if ran != nil {
		for _, m := range ran.Manifests {
			if change := (Change{Ref: m.Ref, Effect: Deleted, Before: m.Body}); !wanted[m.Ref] {
				if slices.Contains(step.Forget, m.Ref) || d.spared(name, m) && !slices.Contains(step.Delete, m.Ref) {
					change.Effect = Released
				}
				changes = append(changes, change)
			}
		}
	}
	for _, ref := range step.Delete { // The inventory may list more, after a failed step.
		changes = append(changes, Change{Ref: ref, Effect: Deleted})
	}
	return changes
}

// spared reports, from its manifest alone, whether an object stays when its component lets go of it.
func (d *decision) spared(name string, m state.Manifest) bool {
	prunes := d.leaving(name).Prune
	if c := d.byName[name]; c != nil {
		prunes = c.Prune && c.Observe == nil
	}
	defined, _, _ := m.Defines()
	return !prunes || m.Body.GetAnnotations()["upkeep.sh/prune"] == "disabled" || d.indispensable(m.Ref, defined)
}

// drains counts the legs that take nodes out of service.
func (j *journey) drains() (drains []Drain) {
	for _, l := range j.legs {
		old := slices.DeleteFunc(j.movable(l.pool), func(n state.Node) bool { return n.Kubelet.Reaches(l.To, l.back) })
		if len(old) == 0 {
			continue
		}
		i := slices.IndexFunc(drains, func(d Drain) bool { return d.Subject == l.subject })
		if i < 0 {
			i, drains = len(drains), append(drains, Drain{Subject: l.subject, Driver: l.pool.Driver})
		}
		drain := &drains[i]
		if drain.Times++; l.pool.Driver.ByNode() {
			text, _ := l.pool.MaxUnavailable.MarshalText()
			drain.AtOnce = string(text)
		}
		for _, n := range old {
			if n.Name != "" && !slices.Contains(drain.Nodes, n.Name) {
				drain.Nodes = append(drain.Nodes, n.Name)
			}
		}
	}
	return drains
}

// foreseePrune stands in for the inventory, without the cluster: the step
// deletes what the component rendered before, and none renders now.
func (d *decision) foreseePrune(step *Step) {
	name := step.Component.Name
	ran, known := d.ran(name)
	if !known {
		d.uncheck(format.UnsafePrune)
	}
	if ran == nil || step.Inventory.Healthy == nil || len(d.incomplete) > 0 {
		return
	}
	for _, m := range ran.Manifests {
		if len(d.claims[m.Ref]) == 0 && !d.spared(name, m) {
			step.Delete = append(step.Delete, m.Ref)
		}
	}
}
