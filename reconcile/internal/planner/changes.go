package planner

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Impact compares what runs with what will at the end of the way.
func Impact(w *Wanted, seen state.Cluster, at Moment) plan.Impact {
	d := newDecision(w, seen, at)
	impact := plan.Impact{Drains: d.route.Drains(), Unknown: d.route.Unseen()}
	names := make([]string, 0, len(w.components))
	for _, c := range w.components {
		names = append(names, c.Name)
	}
	for _, name := range slices.Concat(sortedKeys(w.former), sortedKeys(seen.Inventories)) {
		names = include(names, name)
	}
	var before, after manifestSets
	for _, name := range names {
		present, _ := d.present(name)
		before = append(before, present...)
	}
	for _, c := range w.components {
		after = append(after, c.last().set)
	}

	told := map[state.Ref]bool{}
	for _, name := range names {
		if slices.Contains(w.incomplete, name) {
			continue // Its blocker speaks for it.
		}
		present, known := d.present(name)
		if !known {
			impact.Unknown = append(impact.Unknown, name)
		}
		for _, change := range slices.Concat(d.arrivals(name, present, before, known), d.departures(name, present, after)) {
			if told[change.Ref] {
				continue // Several components may render one object.
			}
			change.Component, told[change.Ref] = name, true
			change.Before, change.After = masked(change.Before, change.After)
			impact.Changes = append(impact.Changes, change)
		}
	}
	return impact
}

// stays reports whether a component will render what it has put there.
func (d *decision) stays(name string, present manifestSets) bool {
	c := d.byName[name]
	return c != nil && len(present) == 1 && present[0] == c.last().set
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

// present returns the manifests that a component has put into the cluster: those
// last healthy, and over them those of a step that has not ended well.
func (d *decision) present(name string) (sets manifestSets, known bool) {
	ran, known := d.ran(name)
	inventory, c := d.seen.Inventories[name], d.byName[name]
	proven, _ := inventory.Proven()
	applied := inventory.Applied
	underway := c != nil && applied.Version == c.Version && (applied.Source == c.target.Source || applied.Source == "")
	if began := d.unfinished[name]; began != nil && !underway {
		sets = append(sets, began.set)
	} else if applied != (state.Target{}) && applied != proven && !underway && (c == nil || c.Observe == nil) {
		known = false
	}
	if ran != nil {
		sets = append(sets, ran.set)
	}
	return sets, known
}

// arrivals are the changes to the objects that a component will render.
func (d *decision) arrivals(name string, own, all manifestSets, known bool) (changes []plan.Change) {
	c := d.byName[name]
	if c == nil {
		return nil
	}
	put := map[state.Ref]bool{}
	if step := d.verdicts[format.ComponentSubject(name)].step; step != nil {
		for _, m := range step.Put {
			put[m.Ref] = true
		}
	}
	if len(put) == 0 && d.stays(name, own) {
		return nil
	}
	earlier := slices.Concat(own, all) // It may have come from another component.
	for _, m := range c.last().Manifests {
		before, had := earlier.find(m.Ref)
		_, exists := d.seen.Objects[m.Ref]
		change := plan.Change{Ref: m.Ref, Effect: plan.Updated, Before: before.Body, After: m.Body}
		switch {
		case had && before.Digest == m.Digest && !put[m.Ref], !had && !known && !put[m.Ref], m.Once() && (exists || had && !d.seen.Live):
			continue
		case d.seen.Live && !exists, !d.seen.Live && !had:
			change.Effect, change.Before = plan.Created, nil
		case had:
			change.Effect, change.Fields = effect(before.Body, m)
		}
		changes = append(changes, change)
	}
	return changes
}

// departures are the objects that a component runs now, and that none will render.
func (d *decision) departures(name string, present, wanted manifestSets) (changes []plan.Change) {
	var step state.Step
	if v := d.verdicts[format.ComponentSubject(name)]; v != nil && v.step != nil {
		step = v.step.Step
	}
	if d.stays(name, present) {
		present = nil
	} else if c := d.byName[name]; c != nil {
		wanted = slices.Concat(manifestSets{c.last().set}, wanted) // which is where most are found
	}
	for _, set := range present {
		for _, m := range set.manifests {
			if _, rendered := wanted.find(m.Ref); rendered {
				continue
			}
			change := plan.Change{Ref: m.Ref, Effect: plan.Deleted, Before: m.Body}
			if slices.Contains(step.Forget, m.Ref) || d.spared(name, m) && !slices.Contains(step.Delete, m.Ref) {
				change.Effect = plan.Released
			}
			changes = append(changes, change)
		}
	}
	for _, ref := range step.Delete { // The inventory may list more, after a failed step.
		changes = append(changes, plan.Change{Ref: ref, Effect: plan.Deleted})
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
	return !prunes || m.Body.GetAnnotations()[format.PruneAnnotation] == "disabled" || d.indispensable(m.Ref, defined)
}
