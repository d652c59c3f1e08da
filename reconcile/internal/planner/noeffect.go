package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// checkEffects warns of a bump that changes no manifest, from before its step
// until the component next changes. Its status would claim a version that does not run.
func (d *decision) checkEffects() {
	for _, c := range d.components {
		if c.Observe != nil || c.Version.IsZero() || slices.Contains(d.incomplete, c.Name) {
			continue
		}
		inventory, end := d.seen.Inventories[c.Name], c.last()
		proven, _ := inventory.Proven()
		before, known := d.predecessor(c)
		from, last := proven.Version, inventory.NoEffect
		if before != nil && before != c {
			from = before.Version
		}
		bumped := !from.IsZero() && from != c.Version
		reverts := last.From == c.Version && last.To.Version == from
		switch {
		case bumped && !known:
			d.leaveUnchecked(format.VersionHasNoEffect)
		case bumped && !reverts && before != nil && alike(before, c):
			last = state.Bump{From: from, To: c.target}
			if step := d.verdicts[c.subject].step; step != nil && step.Action == state.Apply {
				step.Inventory.NoEffect = last
			}
		}
		switch {
		case last.To == c.target:
			d.warn(noEffect(c, last.From, c.Version))
		case end.Version != c.Version && alike(c, end):
			d.warn(noEffect(c, c.Version, end.Version))
		}
	}
}

func alike(a, b *component) bool { return a.set.digest() == b.set.digest() }

func noEffect(c *component, from, to format.Version) format.Finding {
	remedy := fmt.Sprintf("use ${upkeep.version} in %s, as in an image's tag", cmp.Or(c.Path, "components/"+c.Name))
	if c.Path == "" {
		remedy += fmt.Sprintf(", or put that version's manifests in components/%s/%s/", c.Name, to)
	} else {
		remedy += ", or in the component's path"
	}
	return format.Finding{Subject: format.ComponentSubject(c.Name), Reason: format.VersionHasNoEffect, Remedy: remedy,
		Message: fmt.Sprintf("%s %s renders the same manifests as %s", c.Name, to, from)}
}
