// Package apply carries out one step on one component.
//
// Start at [Do]. Whenever it is stopped, the stored inventory lists every object
// that may exist, and marks as applied only those that certainly are.
package apply

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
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
		return r.repair(ctx)
	case state.Remove:
		return r.uninstall(ctx)
	}
	return r.change(ctx)
}

// change takes the component to the step's target. Nothing is pruned until that is healthy.
func (r *run) change(ctx context.Context) error {
	if err := r.reveal(ctx); err != nil {
		return err
	}
	r.arrangeHooks()
	early, late := r.toCheck()
	if err := r.dryRun(ctx, early); err != nil {
		return err
	}
	if err := r.prePull(ctx); err != nil {
		return err
	}
	if err := r.declare(ctx); err != nil {
		return err
	}
	if err := r.putAll(ctx, late); err != nil {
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

// repair puts drift back.
func (r *run) repair(ctx context.Context) error {
	if err := r.reveal(ctx); err != nil {
		return err
	}
	r.unsaved = !maps.Equal(r.result.Inventory.Drawn, r.Inventory.Drawn)
	early, late := r.toCheck()
	if err := r.dryRun(ctx, early); err != nil {
		return err
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	return r.putAll(ctx, late)
}

// uninstall deletes the component's objects, and then its inventory.
func (r *run) uninstall(ctx context.Context) error {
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
