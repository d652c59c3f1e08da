package planner

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/source/format"
)

// pins is what a search of the manifests found. It is done once for all the
// decisions on the same renders.
type pins struct {
	// kept is what each component's inventory should remember.
	kept     map[string][]state.Replacement
	warnings []format.Finding
	// declared has the documents behind the renders that use a removed API.
	declared map[TemplateKey]map[string][]preflight.Declaration
}

// findPins looks for copies of what the components replace, or have replaced.
// With nothing of either kind, it reads no manifest.
func (d *decision) findPins(files func(TemplateKey) []preflight.File) {
	stale, by := preflight.Stale{}, map[state.Replacement]string{}
	kept := map[string][]state.Replacement{}
	for _, c := range d.components {
		kept[c.Name] = d.replacedBy(c)
		for _, r := range preflight.Then(kept[c.Name], replacements(c, c.last())) {
			if by[r] == "" {
				stale.Add(r)
				by[r] = c.Name
			}
		}
	}
	copied := map[string]bool{}
	for _, c := range d.components {
		if len(stale) == 0 {
			break
		}
		// A copy that will have moved by the end of the way is not stale.
		end, copies := c.last(), map[state.Replacement][]preflight.Mention{}
		var order []state.Replacement
		for _, m := range end.set.mentions() {
			if r, ok := stale.Missed(m.Reference); ok {
				if copies[r] == nil {
					order = append(order, r)
				}
				copies[r], copied[r.Old] = append(copies[r], m), true
			}
		}
		if len(order) > 0 {
			places := stale.Lines(files(originOf(c, end)), copies)
			for _, r := range order {
				d.pins.warnings = append(d.pins.warnings, stalePins(c.Name, by[r], r, copies[r], places[r])...)
			}
		}
	}
	for name, all := range kept {
		// A component that failed to render may still have its copy.
		kept[name] = slices.DeleteFunc(all, func(r state.Replacement) bool {
			return !copied[r.Old] && (len(d.incomplete) == 0 || !slices.Contains(d.seen.Inventories[name].Replaced, r))
		})
	}
	d.pins.kept = kept
}

func replacements(before, after *component) []state.Replacement {
	if before == nil || before == after {
		return nil
	}
	return after.set.replaced.get(before.set, func() []state.Replacement { return preflight.Replacements(before.Manifests, after.Manifests) })
}

// replacedBy returns what c's change replaces, and what its earlier ones did.
func (d *decision) replacedBy(c *component) []state.Replacement {
	all := slices.Clone(d.seen.Inventories[c.Name].Replaced)
	if slices.Contains(d.incomplete, c.Name) {
		return all
	}
	before, _ := d.predecessor(c)
	if all = preflight.Then(all, replacements(before, c)); len(all) == 0 {
		return nil
	}
	// A bump that failed and was reverted has replaced nothing.
	present := map[string]bool{}
	for _, m := range c.set.mentions() {
		present[m.Text] = true
	}
	return slices.DeleteFunc(all, func(r state.Replacement) bool { return !present[r.New] })
}

func stalePins(holder, replacer string, r state.Replacement, copies []preflight.Mention, places []format.Place) []format.Finding {
	var objects []state.Ref
	for _, m := range copies {
		objects = append(objects, m.Object)
	}
	finding := format.Finding{Subject: format.ComponentSubject(holder), Reason: format.StalePin,
		Message: fmt.Sprintf("%s replaces %s with %s, but the old one is still in %s", replacer, r.Old, r.New, format.List(slices.Compact(state.Names(objects)))),
		Remedy:  "bring the copy up to date; a variable that both use keeps them together"}
	if len(places) == 0 {
		return []format.Finding{finding}
	}
	var all []format.Finding
	for _, at := range places {
		all = append(all, placed(finding, at))
	}
	return fewest(all)
}

func (d *decision) checkPins() {
	d.warn(d.pins.warnings...)
	for _, c := range d.components {
		if _, known := d.predecessor(c); !known {
			d.leaveUnchecked(format.StalePin)
		}
		// Until the step has succeeded, the inventory keeps what would hold after a revert too.
		if step := d.verdicts[c.subject].step; step != nil && step.Action == state.Apply {
			all := slices.Clone(d.pins.kept[c.Name])
			for _, r := range step.Inventory.Replaced {
				if !slices.Contains(all, r) {
					all = append(all, r)
				}
			}
			step.Inventory.Replaced = all
		}
	}
}
