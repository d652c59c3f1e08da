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
			d.uncheck(format.RenderFailed) // Only the step has the key.
		}
	}
	if d.seen.Live {
		return
	}
	for _, c := range d.components {
		if c.Observe == nil && (d.verdicts[c.subject].step != nil || len(c.ahead) > 0) {
			d.uncheck(format.Conflict)
		}
		if len(c.Versions) > 0 && d.seen.Kubernetes().IsZero() {
			d.uncheck(format.Incompatible)
		}
	}
	for name := range d.former {
		if d.seen.Inventories[name].Healthy == nil {
			d.uncheck(format.UnsafePrune)
		}
	}
	if unseen := d.journey.unseen(); slices.Contains(unseen, string(format.ControlPlane)) {
		d.uncheck(format.Downgrade, format.KubeletSkew, format.MissingRelease)
	} else if unseen != nil {
		d.uncheck(format.KubeletSkew)
	}
}

// unseen names the control plane or the pools, where they may have to move and
// their versions are not known.
func (j *journey) unseen() (subjects []string) {
	switch {
	case j.seen.Live:
	case len(j.servers()) == 0 && !j.target.IsZero():
		return []string{string(format.ControlPlane)}
	case len(j.stops) > 1:
		for _, pool := range j.cluster.Pools {
			if _, listed := j.seen.Journal.Driven[pool.Name]; !listed && pool.Name != format.Unassigned {
				subjects = append(subjects, string(pool.Subject()))
			}
		}
	}
	return subjects
}

// foreseePrune stands in for the inventory, without the cluster: the step
// deletes what the component has applied, and none renders now.
func (d *decision) foreseePrune(step *Step) {
	name := step.Component.Name
	present, known := d.present(name)
	if !known {
		d.uncheck(format.UnsafePrune)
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
