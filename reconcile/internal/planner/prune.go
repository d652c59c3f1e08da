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

// prune fills in which of the inventory's entries the step deletes or forgets,
// among those that are leaving. It returns the blockers,
// and the components that other entries have to wait for.
func (d *decision) prune(step *Step, deletes bool, leaves func(state.Entry) bool) (unsafe []format.Finding, waitFor []string) {
	name := step.Component.Name
	if !d.seen.Live && deletes {
		d.foreseePrune(step)
	}
	for _, entry := range step.Inventory.Entries {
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
		case slices.ContainsFunc(heirs, func(heir string) bool { return d.entry(heir, entry.Ref) != nil }):
			step.Forget = append(step.Forget, entry.Ref)
		case len(heirs) > 0:
			// Some inventory has to list it at every moment, or it could be orphaned.
			waitFor = append(waitFor, heirs...)
		case !deletes || !exists || !ours(entry, live) || d.indispensable(entry.Ref, live.Defines) || d.keptByAnother(name, entry.Ref):
			step.Forget = append(step.Forget, entry.Ref)
		case len(d.incomplete) > 0:
			// It may have moved into a component that failed to render.
			waitFor = append(waitFor, d.incomplete...)
		default:
			step.Delete, step.Live[entry.Ref] = append(step.Delete, entry.Ref), live
		}
	}
	return d.unsafe(step, deletes), slices.Compact(slices.Sorted(slices.Values(waitFor)))
}

func (c *component) lacks(entry state.Entry) bool {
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

// leaving gives the settings of a component that is no longer wanted.
func (d *decision) leaving(name string) format.Component {
	c := format.Component{Name: name, Settings: format.Settings{Prune: true, Timeout: 5 * time.Minute}}
	if i := slices.IndexFunc(d.cluster.Disabled, func(off format.Component) bool { return off.Name == name }); i >= 0 {
		c = d.cluster.Disabled[i]
	}
	inventory, listed := d.seen.Inventories[name]
	c.Version, c.Prune = format.Version{}, c.Prune && (inventory.Prune || !listed)
	if former := d.former[name]; former != nil && !d.seen.Live { // A status file does not say.
		c.Prune = c.Prune && former.Prune
	}
	return c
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

func (d *decision) unsafe(step *Step, deletes bool) []format.Finding {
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
	v := d.newVerdict(c, inventory)
	step := d.newStep(&component{Component: state.Component{Component: c}, inputs: strings.ToLower(string(state.Remove))}, inventory)
	step.Action = state.Remove
	var waitFor []string
	v.blockers, waitFor = d.prune(step, c.Prune, func(state.Entry) bool { return true })
	for _, name := range waitFor {
		step.After = append(step.After, format.ComponentSubject(name))
	}
	if failure, ok := d.seen.Journal.Failures[v.subject()]; ok && failure.Inputs == step.Inputs {
		v.failure, step.Retry = &failure.Finding, true
	}
	v.step, v.drifted = step, nil
	return v
}
