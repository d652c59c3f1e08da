package plan

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Foresee compares what runs with what will at the end of the way.
func Foresee(w *Wanted, seen state.Cluster, at Moment) Impact {
	d := newDecision(w, seen, at)
	impact := Impact{Drains: d.journey.drains(), Unknown: d.journey.unseen()}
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
		present, _ := d.present(name)
		for _, m := range present {
			earlier[m.Ref] = m
		}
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
		for _, change := range slices.Concat(d.arrivals(name, earlier, known), d.departures(name, present, wanted)) {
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
func (d *decision) present(name string) (manifests []state.Manifest, known bool) {
	ran, known := d.ran(name)
	inventory, c := d.seen.Inventories[name], d.byName[name]
	proven, _ := inventory.Proven()
	applied := inventory.Applied
	underway := c != nil && applied.Version == c.Version && (applied.Source == c.target.Source || applied.Source == "")
	if began := d.began[name]; began != nil && !underway {
		manifests = slices.Clone(began.Manifests)
	} else if applied != (state.Target{}) && applied != proven && !underway && (c == nil || c.Observe == nil) {
		known = false
	}
	if ran == nil {
		return manifests, known
	}
	replaced := map[state.Ref]bool{}
	for _, m := range manifests {
		replaced[m.Ref] = true
	}
	return append(manifests, slices.DeleteFunc(slices.Clone(ran.Manifests), func(m state.Manifest) bool { return replaced[m.Ref] })...), known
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
func (d *decision) departures(name string, present []state.Manifest, wanted map[state.Ref]bool) (changes []Change) {
	var step state.Step
	if v := d.verdicts[name]; v != nil && v.step != nil {
		step = v.step.Step
	}
	for _, m := range present {
		if change := (Change{Ref: m.Ref, Effect: Deleted, Before: m.Body}); !wanted[m.Ref] {
			if slices.Contains(step.Forget, m.Ref) || d.spared(name, m) && !slices.Contains(step.Delete, m.Ref) {
				change.Effect = Released
			}
			changes = append(changes, change)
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
