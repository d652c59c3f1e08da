package planner

import (
	"slices"
	"sync"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// A diff is all that a decision reads from one component's objects: how its
// manifests, its inventory and the cluster differ. It is never changed.
type diff struct {
	// These are as in a [state.Step].
	put            []state.Manifest
	share          []state.Entry
	delete, forget []state.Ref
	live           func() map[state.Ref]state.Object
	// onlyDrift means that all that it puts has been put before.
	onlyDrift bool
	// disputed are the objects that another component renders differently, and
	// foreign those that another tool owns, by its name.
	disputed, foreign map[string][]state.Ref
	// heirs are the components that have to list an object before this one lets go of it.
	heirs []string
	// arbitrated means that an acceptance may decide it, and so the time.
	arbitrated bool

	// health and failedJobs are about the objects that it renders, and
	// runningHealth and drifted about those that its inventory lists.
	health, runningHealth state.Health
	failedJobs            []state.Manifest
	drifted               []state.Ref
}

// diffOf returns the diff of a component that is wanted, or is leaving.
func (d *decision) diffOf(c *component) *diff {
	if known := d.diffs[c.Name]; known != nil {
		return known
	}
	return d.compare(c, c.Prune && c.Observe == nil, c.dropped)
}

// compare works a diff out. Leaves picks the inventory's entries that are to go.
func (d *decision) compare(c *component, deletes bool, leaves func(state.Entry) bool) *diff {
	x, objects := &diff{onlyDrift: true}, d.seen.Objects
	d.compareManifests(x, c)
	d.compareHealth(x, c)
	d.compareEntries(x, c.Name)
	d.prune(x, c.Name, deletes, leaves)
	// Most components have no step, and so no use for this.
	x.live = sync.OnceValue(func() map[state.Ref]state.Object {
		live := map[state.Ref]state.Object{}
		for _, ref := range x.delete {
			live[ref] = objects[ref]
		}
		for i := 0; i < len(c.Manifests) && len(objects) > 0; i++ {
			if object, exists := objects[c.Manifests[i].Ref]; exists {
				live[c.Manifests[i].Ref] = object
			}
		}
		return live
	})
	return x
}

// compareManifests finds what has to be put or shared, and who else lays claim to it.
func (d *decision) compareManifests(x *diff, c *component) {
	if proven, _ := d.seen.Inventories[c.Name].Proven(); !d.seen.Live && proven == c.target {
		return // Without the cluster, only its source can tell that it may bring a conflict about.
	}
	x.disputed, x.foreign = map[string][]state.Ref{}, map[string][]state.Ref{}
	for i, m := range c.Manifests {
		if len(c.set.first) < len(c.Manifests) && c.set.first[m.Ref] != i {
			continue
		}
		var rival string
		if d.contested(m) {
			m, rival = d.arbitrate(c.Name, m)
			x.arbitrated = true
		}
		own := d.listed.entry(c.Name, m.Ref)
		unchanged := own != nil && own.Digest == m.Digest
		if rival != "" && (!unchanged || d.listed.entry(rival, m.Ref) != nil) {
			x.disputed[rival] = append(x.disputed[rival], m.Ref)
		}

		if !d.seen.Live {
			continue // A status file does not say which objects differ.
		}
		live, exists := d.seen.Objects[m.Ref]
		if unchanged && !own.Drifted(live, exists) || exists && own != nil && own.Once && own.Digest != "" && m.Once() {
			continue
		}
		if entry, intact := d.intact(m.Ref, m.Digest); intact {
			if !unchanged {
				x.share = append(x.share, entry)
			}
			continue
		}
		if d.othersToReveal(c.Name, m) {
			continue
		}
		x.put, x.onlyDrift = append(x.put, m), x.onlyDrift && unchanged
		if live.Owner != "" && !m.Once() && live.Owner != state.OwnerOf(m.Body) &&
			!slices.ContainsFunc(d.listed[m.Ref], func(l listing) bool { return l.Owner == live.Owner }) {
			x.foreign[live.Owner] = append(x.foreign[live.Owner], m.Ref)
		}
	}
}

// compareHealth takes the first problem among the rendered objects, or else the first note.
func (d *decision) compareHealth(x *diff, c *component) {
	if len(d.seen.Objects) == 0 {
		return
	}
	for _, m := range c.Manifests {
		health := d.seen.Objects[m.Ref].Health
		switch {
		case !x.health.OK():
		case !health.OK():
			x.health = state.Health{Problem: m.String() + ": " + health.Problem}
		case health.Note != "" && x.health.Note == "":
			x.health.Note = m.String() + ": " + health.Note
		}
		if health.Final && m.GroupKind() == state.JobKind {
			x.failedJobs = append(x.failedJobs, m)
		}
	}
}

// compareEntries finds what is unwell or has drifted among the objects that a component runs.
func (d *decision) compareEntries(x *diff, name string) {
	for _, entry := range d.seen.Inventories[name].Entries {
		live, exists := d.seen.Objects[entry.Ref]
		if exists && !live.Health.OK() && x.runningHealth.OK() {
			x.runningHealth = state.Health{Problem: entry.String() + ": " + live.Health.Problem}
		}
		if entry.Digest == "" || !entry.Drifted(live, exists) {
			continue
		}
		if _, intact := d.intact(entry.Ref, ""); !intact {
			x.drifted = append(x.drifted, entry.Ref)
		}
	}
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
