// Package apply carries out one step on one component.
//
// Start at [Do]. Whenever it is stopped, the stored inventory lists every object
// that may exist, and marks as applied only those that certainly are.
package apply

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A run is one attempt at a step.
type run struct {
	state.Step
	client *kube.Client
	judge  *health.Judge
	report func(string)
	rescue func() error

	mu      sync.Mutex
	result  state.Result
	entries map[state.Ref]state.Entry
	unsaved bool
	// latest has the last copy seen of each object whose health takes time.
	latest map[state.Ref]*unstructured.Unstructured
	// replace has the objects that must be deleted before they can be put.
	replace map[state.Ref]bool
	// revealed has the digest of each body that is not the one that was planned, and drawn the random values in them.
	revealed map[state.Ref]string
	drawn    map[string]string
	hooks    hooks
}

func newRun(ctx context.Context, client *kube.Client, step state.Step, report func(string)) *run {
	r := &run{
		Step: step, client: client, judge: health.NewJudge(client, step.Component.Health), report: report,
		result:  state.Result{Inventory: step.Inventory, Live: map[state.Ref]state.Object{}},
		entries: map[state.Ref]state.Entry{}, latest: map[state.Ref]*unstructured.Unstructured{}, replace: map[state.Ref]bool{},
	}
	for _, entry := range step.Inventory.Entries {
		r.entries[entry.Ref] = entry
	}
	r.rescue = sync.OnceValue(func() error { return r.admissionFirst(ctx) })
	return r
}

// Do performs a step, and tells report what it is doing. A step that fails has
// a Failure in its result. An error means that it was cut short instead, by
// ctx or by another reconciler, and is still in hand.
func Do(ctx context.Context, client *kube.Client, step state.Step, report func(string)) (state.Result, error) {
	r := newRun(ctx, client, step, report)
	err := r.perform(ctx)

	// What was applied is saved even on the way out, so that it is not applied again.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if ctx.Err() == nil {
		closing = ctx
	}
	if !errors.Is(err, journal.ErrChanged) {
		if saveErr := r.save(closing); err == nil || errors.Is(saveErr, journal.ErrChanged) {
			err = saveErr
		}
	}
	if err != nil && ctx.Err() != nil || errors.Is(err, journal.ErrChanged) {
		return r.result, errors.Join(ctx.Err(), err)
	}
	r.result.Failure = r.failure(err)
	return r.result, nil
}

func (r *run) perform(ctx context.Context) error {
	switch r.Action {
	case state.Tidy:
		r.tidy()
		return nil
	case state.Observe:
		return r.observe(ctx)
	case state.Await:
		if r.Component.Observe != nil {
			return r.awaitSighting(ctx)
		}
		return r.awaitHealth(ctx)
	case state.Repair:
		if err := r.reveal(ctx); err != nil {
			return err
		}
		r.unsaved = !maps.Equal(r.result.Inventory.Drawn, r.Inventory.Drawn)
		return r.putAll(ctx, func() error { return r.save(ctx) })
	case state.Remove:
		if err := r.sweep(ctx); err != nil {
			return err
		}
		r.forget()
		if err := r.deleteAll(ctx); err != nil {
			return err
		}
		err := r.retrying(ctx, state.Ref{}, func() error { return journal.DeleteInventory(ctx, r.client, r.result.Inventory) })
		if err == nil {
			r.result.Inventory, r.unsaved = state.Inventory{}, false
		}
		return err
	}

	if err := r.reveal(ctx); err != nil {
		return err
	}
	r.arrangeHooks()
	if err := r.putAll(ctx, func() error {
		if err := r.prePull(ctx); err != nil {
			return err
		}
		return r.declare(ctx)
	}); err != nil {
		return err
	}
	if err := r.awaitHealth(ctx); err != nil {
		return err
	}
	if err := r.runHooks(ctx, r.hooks.after); err != nil {
		return err
	}
	r.proven(r.To.Version, r.images())
	r.result.Inventory.Drawn = r.drawn // Until now, a rollback could have needed the others.
	return r.deleteAll(ctx)
}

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

// rehearsing reports whether the step has yet to start, and so may write nothing.
func (r *run) rehearsing() bool { return r.Deadline.IsZero() }

// retrying repeats a request about an object while its error may pass, until
// the step's deadline.
func (r *run) retrying(ctx context.Context, about state.Ref, request func() error) error {
	for pause := kube.NewBackoff(); ; {
		err := request()
		if err == nil {
			return nil
		}
		if kube.WebhookDown(err) && !about.Admits() && !r.rehearsing() {
			if err := r.rescue(); err != nil {
				return err
			}
		}
		patient := kube.Passing(err) && time.Now().Before(r.Deadline)
		if !patient && !r.client.Settling(about.GroupKind()) || !pause.Wait(ctx) {
			return err
		}
	}
}
