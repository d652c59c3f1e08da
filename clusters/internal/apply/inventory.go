package apply

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// declare lists old and new objects together before any is touched.
func (r *run) declare(ctx context.Context) error {
	// Once the target is on record, a successor takes a spent Job for this change's, and runs no hook that is not listed.
	if err := r.remove(ctx, r.hooks.spent); err != nil {
		return err
	}
	if err := r.passOver(ctx, r.hooks.idle); err != nil {
		return err
	}
	r.tidy()
	r.result.Inventory.Applied, r.result.Inventory.Pulled = r.To, r.result.Pulled
	if len(r.Put) == 0 {
		return nil
	}
	r.list(r.Put)
	return r.save(ctx)
}

// list enters objects that are about to be put.
func (r *run) list(manifests []state.Manifest) {
	for _, m := range manifests {
		live, exists := r.Live[m.Ref]
		old, listed := r.entries[m.Ref]
		entry := state.Entry{Ref: m.Ref, Owner: live.Owner, Fresh: old.Fresh || !listed && !exists}
		if live.UID == old.UID && !r.replace[m.Ref] {
			entry.UID = old.UID
		}
		r.entries[m.Ref] = entry
	}
}

// describe gives the inventory what governs the component's removal.
func (r *run) describe() {
	inventory, c := &r.result.Inventory, r.Component
	inventory.Component, inventory.Stage, inventory.DependsOn, inventory.Prune = c.Name, c.Stage, c.DependsOn, c.Prune
}

// tidy brings the inventory up to date where no object has to change.
func (r *run) tidy() {
	r.describe()
	for _, entry := range r.Share {
		r.entries[entry.Ref] = entry
	}
	r.forget()
}

func (r *run) forget() {
	for _, ref := range r.Forget {
		delete(r.entries, ref)
	}
	r.unsaved = true
}

// proven notes that the step's target has been seen healthy.
func (r *run) proven(version format.Version, images []string) {
	inventory := &r.result.Inventory
	healthy := format.Healthy{Version: version, Source: r.To.Source, Images: images, Since: time.Now().UTC().Truncate(time.Second)}
	if old := inventory.Healthy; old != nil && old.Version == version && old.Source == healthy.Source && inventory.Applied == r.Inventory.Applied && !r.Recovers {
		healthy.Since = old.Since
	}
	inventory.Healthy, inventory.Commit, inventory.Pulled, r.unsaved = &healthy, r.Commit, nil, true
	for ref, entry := range r.entries {
		entry.Fresh = false
		r.entries[ref] = entry
	}
}

// images are those of the component's live workloads. Jobs that delete
// themselves are left out, since nothing runs them any more.
func (r *run) images() []string {
	var images []string
	for _, m := range r.Component.Manifests {
		if !r.entries[m.Ref].Fleeting {
			images = append(images, r.live(m.Ref).Images...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(images)))
}

func (r *run) live(ref state.Ref) state.Object {
	if object, ok := r.result.Live[ref]; ok {
		return object
	}
	return r.Live[ref]
}

func (r *run) save(ctx context.Context) error {
	if !r.unsaved {
		return nil
	}
	inventory := &r.result.Inventory
	inventory.Entries = slices.SortedFunc(maps.Values(r.entries), func(a, b state.Entry) int { return a.Compare(b.Ref) })
	return r.retrying(ctx, state.Ref{}, func() (err error) {
		inventory.Stored, err = journal.SaveInventory(ctx, r.client, *inventory)
		r.unsaved = err != nil
		return err
	})
}
