package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// prune finds which of the entries that leave an inventory are deleted, which
// are only forgotten, and which have to wait for another component.
func (d *decision) prune(x *diff, name string, deletes bool, leaves func(state.Entry) bool) {
	for _, entry := range d.seen.Inventories[name].Entries {
		if !leaves(entry) {
			continue
		}
		live, exists := d.seen.Objects[entry.Ref]
		var heirs []string
		for _, c := range d.claims[entry.Ref] {
			if c.component != name {
				heirs = append(heirs, c.component)
			}
		}
		switch {
		case slices.ContainsFunc(heirs, func(heir string) bool { return d.listed.entry(heir, entry.Ref) != nil }):
			x.forget = append(x.forget, entry.Ref)
		case len(heirs) > 0:
			// Some inventory has to list it at every moment, or it could be orphaned.
			x.heirs = append(x.heirs, heirs...)
		case !deletes || !exists || !ours(entry, live) || d.indispensable(entry.Ref, live.Defines) || d.keptByAnother(name, entry.Ref):
			x.forget = append(x.forget, entry.Ref)
		case len(d.incomplete) > 0:
			// It may have moved into a component that failed to render.
			x.heirs = append(x.heirs, d.incomplete...)
		default:
			x.delete = append(x.delete, entry.Ref)
		}
	}
	x.heirs = slices.Compact(slices.Sorted(slices.Values(x.heirs)))
}

// dropped reports whether c no longer renders an entry's object.
func (c *component) dropped(entry state.Entry) bool {
	_, rendered := c.set.first[entry.Ref]
	return !rendered
}

// ours reports whether the live object is the one that upkeep put there, and
// nobody has claimed it since.
func ours(entry state.Entry, live state.Object) bool {
	if live.Unknown {
		return true // The delete will fail and say why; forgetting it would orphan it.
	}
	if entry.Once && entry.Fingerprint == "" {
		return false // It was there already, and upkeep has never written to it.
	}
	// An entry has no UID if upkeep died while creating the object.
	same := entry.UID == live.UID || entry.UID == "" && live.Fingerprint != ""
	return same && !live.Keep && (live.Owner == "" || live.Owner == entry.Owner || entry.UID == "")
}

// keptByAnother reports whether the object is also in the inventory of a
// component that is paused or never prunes, whatever that one renders now.
func (d *decision) keptByAnother(name string, ref state.Ref) bool {
	return slices.ContainsFunc(d.listed[ref], func(l listing) bool {
		return l.component != name && d.keeps(l.component)
	})
}

func (d *decision) keeps(name string) bool {
	if c := d.byName[name]; c != nil {
		return c.Paused || !c.Prune || c.Observe != nil
	}
	c := d.leaving(name)
	return c.Paused || !c.Prune
}

var noManifests = newManifestSet(nil)

// leaving describes a component that is no longer wanted.
func (d *decision) leaving(name string) *component {
	c := format.Component{Name: name, Settings: format.Settings{Prune: true, Timeout: 5 * time.Minute}}
	if i := slices.IndexFunc(d.cluster.Disabled, func(off format.Component) bool { return off.Name == name }); i >= 0 {
		c = d.cluster.Disabled[i]
	}
	inventory, listed := d.seen.Inventories[name]
	c.Version, c.Prune = format.Version{}, c.Prune && (inventory.Prune || !listed)
	if former := d.former[name]; former != nil && !d.seen.Live { // A status file does not say.
		c.Prune = c.Prune && former.Prune
	}
	return &component{Component: state.Component{Component: c}, subject: format.ComponentSubject(name), set: noManifests, inputs: "remove"}
}

// indispensable reports whether deleting the object would take along something
// that a component still renders, or that the cluster cannot do without.
func (d *decision) indispensable(ref state.Ref, defines schema.GroupKind) bool {
	switch ref.GroupKind() {
	case state.NamespaceKind:
		return d.used[need{namespace: ref.Name}] ||
			slices.Contains([]string{state.Namespace, "default", "kube-system", "kube-public", "kube-node-lease"}, ref.Name)
	case state.CRDKind:
		return defines != schema.GroupKind{} && d.used[need{kind: defines}]
	}
	return false
}

// unsafe refuses a step that would delete data, or everything by mistake.
func (d *decision) unsafe(step *Step, deletes bool) []format.Finding {
	if !d.seen.Live && deletes {
		d.predictDeletes(step)
	}
	name := step.Component.Name
	empty := step.Action == state.Apply && len(step.Component.Manifests) == 0 && !slices.Contains(d.incomplete, name)
	precious := slices.DeleteFunc(slices.Clone(step.Delete), func(ref state.Ref) bool { return !ref.HoldsData() })
	finding := format.Finding{Subject: step.Subject, Reason: format.UnsafePrune}
	switch {
	case empty && (len(step.Delete) > 0 || !d.seen.Live && deletes && step.Inventory.Healthy != nil):
		finding.Message = name + " renders nothing, so all that it runs would be deleted"
		finding.Remedy = "restore its manifests, or take it out of the cluster's components; or " + d.toAccept(format.UnsafePrune, step)
	case len(precious) > 0:
		verb := "changing"
		if step.Action == state.Remove {
			verb = "removing"
		}
		finding.Message = fmt.Sprintf("%s %s would delete %s, with all the data inside", verb, name, format.List(state.Names(precious)))
		finding.Items = strings.Join(state.Names(precious), "\n")
		finding.Remedy = "to keep an object, annotate it upkeep.sh/prune=disabled; to delete it, " + d.toAccept(format.UnsafePrune, step)
		if !d.seen.Live {
			finding.Remedy = "to keep an object, first merge the annotation upkeep.sh/prune: disabled on it; to delete it, " + d.toAccept(format.UnsafePrune, step)
		}
	default:
		return nil
	}
	return []format.Finding{finding}
}

// removed judges a component that has an inventory and is no longer wanted.
func (d *decision) removed(inventory state.Inventory) *verdict {
	c := d.leaving(inventory.Component)
	x := d.diffOf(c)
	v, step := d.newVerdict(c, x), d.newStep(c, inventory, x)
	step.Action, step.Live = state.Remove, x.live()
	v.blockers = d.unsafe(step, c.Prune)
	for _, name := range x.heirs {
		step.After = append(step.After, format.ComponentSubject(name))
	}
	if failure, ok := d.seen.Journal.Failures[v.subject]; ok && failure.Inputs == step.Inputs {
		v.failure, step.Retry = &failure.Finding, true
	}
	v.step, v.drifted = step, nil
	return v
}
