package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Compare reads every object once, so that no decision has to. From then on the
// cluster's Objects and Inventories must change through [Wanted.Learn] alone.
// Without it, decisions are the same and only slower.
func (w *Wanted) Compare(seen state.Cluster) {
	w.listings, w.diffs = newListings(seen.Inventories), map[string]*diff{}
	w.remember(seen, slices.Concat(sortedKeys(w.byName), sortedKeys(seen.Inventories)))
}

// Learn brings what was seen up to date with a component's step. It compares
// again only that component, and those that render or list one of its objects.
func (w *Wanted) Learn(seen *state.Cluster, step state.Step, result state.Result) {
	name := step.Component.Name
	before := seen.Inventories[name].Entries
	if seen.Inventories[name] = result.Inventory; result.Inventory.Stored.ResourceVersion == "" {
		delete(seen.Inventories, name)
	}
	maps.Copy(seen.Objects, result.Live)
	for _, ref := range result.Gone {
		delete(seen.Objects, ref)
	}
	if step.Component.Observe != nil && step.Action != state.Tidy {
		seen.Sightings[name] = result.Sighting
	}
	if w.diffs == nil {
		return
	}

	after := seen.Inventories[name].Entries
	w.listings.remove(name, before)
	w.listings.add(name, after)
	touched, stale := slices.AppendSeq(slices.Clone(result.Gone), maps.Keys(result.Live)), []string{name}
	for _, entry := range slices.Concat(before, after) {
		touched = append(touched, entry.Ref)
	}
	for _, ref := range touched {
		for _, c := range w.claims[ref] {
			stale = include(stale, c.component)
		}
		for _, l := range w.listings[ref] {
			stale = include(stale, l.component)
		}
	}
	w.remember(*seen, stale)
}

// remember replaces the diffs of some components.
func (w *Wanted) remember(seen state.Cluster, names []string) {
	d := &decision{Wanted: w, seen: seen, listed: w.listings}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		delete(w.diffs, name)
		c := w.byName[name]
		if c == nil {
			c = d.leaving(name)
		}
		if x := d.diffOf(c); !x.arbitrated {
			w.diffs[name] = x
		}
	}
}

// listings has every inventory's entries for each object, in the order of their components' names.
type listings map[state.Ref][]listing

type listing struct {
	component string
	*state.Entry
}

func newListings(inventories map[string]state.Inventory) listings {
	var entries int
	for _, inventory := range inventories {
		entries += len(inventory.Entries)
	}
	all := make(listings, entries)
	for name, inventory := range inventories {
		all.add(name, inventory.Entries)
	}
	return all
}

func (all listings) add(component string, entries []state.Entry) {
	for i := range entries {
		listed := append(all[entries[i].Ref], listing{component, &entries[i]})
		slices.SortStableFunc(listed, func(a, b listing) int { return strings.Compare(a.component, b.component) })
		all[entries[i].Ref] = listed
	}
}

func (all listings) remove(component string, entries []state.Entry) {
	for _, entry := range entries {
		all[entry.Ref] = slices.DeleteFunc(all[entry.Ref], func(l listing) bool { return l.component == component })
	}
}

// entry returns nil if the component does not list the object.
func (all listings) entry(component string, ref state.Ref) *state.Entry {
	for _, l := range all[ref] {
		if l.component == component {
			return l.Entry
		}
	}
	return nil
}
