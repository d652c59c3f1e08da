package planner

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// checkUnseen lists what a status file cannot rule out, or is too sparse to.
func (d *decision) checkUnseen() {
	for _, c := range d.components {
		if step := d.verdicts[c.subject].step; c.Reveal != nil && step != nil && step.Action == state.Apply {
			d.leaveUnchecked(format.RenderFailed) // Only the step has the key.
		}
	}
	if d.seen.Live {
		return
	}
	for _, c := range d.components {
		if c.Observe == nil && (d.verdicts[c.subject].step != nil || len(c.ahead) > 0) {
			d.leaveUnchecked(format.Conflict)
		}
		if len(c.Versions) > 0 && d.seen.Kubernetes().IsZero() {
			d.leaveUnchecked(format.Incompatible)
		}
	}
	for name := range d.former {
		if d.seen.Inventories[name].Healthy == nil {
			d.leaveUnchecked(format.UnsafePrune)
		}
	}
	if unseen := d.route.Unseen(); slices.Contains(unseen, string(format.ControlPlane)) {
		d.leaveUnchecked(format.Downgrade, format.KubeletSkew, format.MissingRelease)
	} else if unseen != nil {
		d.leaveUnchecked(format.KubeletSkew)
	}
}

// predictDeletes stands in for the inventory, without the cluster: the step
// deletes what the component has applied, and none renders now.
func (d *decision) predictDeletes(step *Step) {
	name := step.Component.Name
	present, known := d.present(name)
	if !known {
		d.leaveUnchecked(format.UnsafePrune)
	}
	if step.Inventory.Healthy == nil || slices.Contains(d.incomplete, name) {
		return
	}
	for i, set := range present {
		if c := d.byName[name]; c != nil && set == c.set {
			continue
		}
		for _, m := range set.manifests {
			if _, replaced := present[:i].find(m.Ref); len(d.claims[m.Ref]) == 0 && !replaced && !d.spared(name, m) {
				step.Delete = append(step.Delete, m.Ref)
			}
		}
	}
}
