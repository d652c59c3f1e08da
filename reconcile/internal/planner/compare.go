package planner

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// compare fills in what the step has to put or share. It returns the conflicts
// that stand in the way, and whether all that it puts had been put before.
func (d *decision) compare(step *Step, c *component) (conflicts []format.Finding, onlyDrift bool) {
	if onlyDrift = true; !d.changing(c) {
		return nil, true
	}
	disputed, foreign := map[string][]state.Ref{}, map[string][]state.Ref{}
	for i, m := range c.Manifests {
		if len(c.set.first) < len(c.Manifests) && c.set.first[m.Ref] != i {
			continue
		}
		live, exists := d.seen.Objects[m.Ref]
		m, rival := d.arbitrate(c.Name, m)
		own := d.entry(c.Name, m.Ref)
		unchanged := own != nil && own.Digest == m.Digest
		if rival != "" && (!unchanged || d.entry(rival, m.Ref) != nil) {
			disputed[rival] = append(disputed[rival], m.Ref)
		}

		if !d.seen.Live {
			continue // A status file does not say which objects differ.
		}
		if unchanged && !own.Drifted(live, exists) || exists && own != nil && own.Once && own.Digest != "" && m.Once() {
			continue
		}
		if entry, intact := d.intact(m.Ref, m.Digest); intact {
			if !unchanged {
				step.Share = append(step.Share, entry)
			}
			continue
		}
		if d.othersToReveal(c.Name, m) {
			continue
		}
		step.Put = append(step.Put, m)
		onlyDrift = onlyDrift && unchanged
		if live.Owner != "" && !m.Once() && live.Owner != state.OwnerOf(m.Body) &&
			!slices.ContainsFunc(d.listed[m.Ref], func(l listing) bool { return l.Owner == live.Owner }) {
			foreign[live.Owner] = append(foreign[live.Owner], m.Ref)
		}
	}

	for _, rival := range sortedKeys(disputed) {
		message := fmt.Sprintf("%s and %s both render %s, differently", c.Name, rival, format.List(state.Names(disputed[rival])))
		if rival == c.Name {
			message = fmt.Sprintf("%s renders %s twice, differently", c.Name, format.List(state.Names(disputed[rival])))
		}
		conflicts = append(conflicts, format.Finding{Subject: step.Subject, Reason: format.Conflict, Message: message,
			Remedy: "render it in one place or make the two the same; or, to let this one win, " + d.toAccept(format.Conflict, step)})
	}
	for _, owner := range sortedKeys(foreign) {
		conflicts = append(conflicts, format.Finding{Subject: step.Subject, Reason: format.Conflict,
			Message: fmt.Sprintf("%s owns %s", owner, format.List(state.Names(foreign[owner]))),
			Remedy:  "use observe to leave it to that tool; or stop that tool managing it and " + d.toAccept(format.Conflict, step)})
	}
	return conflicts, onlyDrift
}

// changing reports whether c may have brought a conflict about. With the
// cluster at hand its inventory tells; without, its source has to.
func (d *decision) changing(c *component) bool {
	proven, _ := d.seen.Inventories[c.Name].Proven()
	return d.seen.Live || proven != c.target
}

// arbitrate returns the manifest to use for an object that several may render,
// and a component that disagrees with it, unless a reviewer has chosen.
func (d *decision) arbitrate(name string, m state.Manifest) (state.Manifest, string) {
	claims := d.claims[m.Ref]
	i := slices.IndexFunc(claims, func(c claim) bool { return c.manifest.Digest != m.Digest })
	if i < 0 || !slices.ContainsFunc(claims, func(c claim) bool { return c.manifest.Digest == m.Digest }) {
		return m, "" // The second case is a rollback's manifest, which Git no longer has.
	}
	for _, c := range claims {
		finding := format.Finding{Subject: format.ComponentSubject(c.component), Reason: format.Conflict}
		if _, ok := d.acceptance(finding, d.byName[c.component].Version); ok {
			if c.component != name {
				return *c.manifest, ""
			}
			return *c.manifest, claims[i].component // still a finding, for the audit trail
		}
	}
	return m, claims[i].component
}

func listings(inventories map[string]state.Inventory) map[state.Ref][]listing {
	var entries int
	for _, inventory := range inventories {
		entries += len(inventory.Entries)
	}
	listed := newIndex[listing](entries)
	for name, inventory := range inventories {
		for i := range inventory.Entries {
			listed.add(inventory.Entries[i].Ref, listing{name, &inventory.Entries[i]})
		}
	}
	return listed.byRef
}

// othersToReveal reports whether a manifest that won a conflict may have stand-ins, for
// which only another component has the values.
func (d *decision) othersToReveal(name string, m state.Manifest) bool {
	claims := d.claims[m.Ref]
	return !slices.ContainsFunc(claims, func(c claim) bool { return c.component == name && c.manifest.Digest == m.Digest }) &&
		slices.ContainsFunc(claims, func(c claim) bool { return c.manifest.Body == m.Body && d.byName[c.component].Reveal != nil })
}

func (d *decision) entry(component string, ref state.Ref) *state.Entry {
	for _, l := range d.listed[ref] {
		if l.component == component {
			return l.Entry
		}
	}
	return nil
}

// intact finds an entry, in any inventory, that shows the object to be as some
// apply left it. With a digest, it must have been an apply of that manifest.
func (d *decision) intact(ref state.Ref, digest string) (state.Entry, bool) {
	live, exists := d.seen.Objects[ref]
	for _, l := range d.listed[ref] {
		if l.Digest != "" && (digest == "" || l.Digest == digest) && !l.Drifted(live, exists) {
			entry := *l.Entry
			entry.Fresh = false
			return entry, true
		}
	}
	return state.Entry{}, false
}
