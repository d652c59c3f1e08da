package apply

import (
	"context"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/prepull"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Sweep removes what a pre-pull has left, and takes it off the inventory.
func Sweep(ctx context.Context, client *kube.Client, inventory state.Inventory) error {
	r := newRun(ctx, client, state.Step{Inventory: inventory}, func(string) {})
	if err := r.sweep(ctx); err != nil {
		return err
	}
	return r.save(ctx)
}

// prePull gets the step's new images onto the nodes, if the component asks for
// that. It changes no object that exists.
func (r *run) prePull(ctx context.Context) error {
	proven, _ := r.Inventory.Proven()
	switch {
	case r.Inventory.Applied == r.To:
		r.afterPull(r.Inventory.Pulled) // An earlier pass got beyond this point.
		return nil
	case !r.Component.PrePull || r.Action != state.Apply || proven == r.To:
		return nil // The way back to what was healthy must not wait for a registry.
	}
	workloads := prepull.Workloads(r.Put, r.Live)
	if len(workloads) == 0 {
		return nil
	}

	inventory := &r.result.Inventory
	if inventory.Component == "" {
		r.describe()
	}
	ahead := slices.DeleteFunc(slices.Clone(r.Put), func(m state.Manifest) bool {
		_, exists := r.Live[m.Ref]
		return exists || !slices.ContainsFunc(workloads, func(w prepull.Workload) bool { return w.Needs(m) })
	})
	r.list(ahead)
	inventory.Pulling, r.unsaved = prepull.Mark(inventory.Pulling, workloads), true
	if err := r.save(ctx); err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = r.sweep(closing) // The inventory goes on saying what is left, for the next pass.
	}()
	if err := r.putAhead(ctx, ahead); err != nil {
		return err
	}

	puller := prepull.Puller{
		Client: r.client, ID: inventory.Pulling.ID, Timeout: r.Component.Timeout, Report: r.report,
		Changing: slices.DeleteFunc(slices.Clone(r.Put), func(m state.Manifest) bool { _, exists := r.Live[m.Ref]; return !exists || m.Once() }),
	}
	for _, w := range workloads {
		if err := puller.Pull(ctx, w); err != nil {
			return about(w.Ref, err)
		}
	}
	r.afterPull(puller.Pulled(time.Now()))
	return nil
}

// afterPull gives the component its whole timeout from the end of the pull.
func (r *run) afterPull(pulled *state.Pulled) {
	if r.result.Pulled = pulled; pulled != nil && pulled.At.Add(r.Component.Timeout).After(r.Deadline) {
		r.Deadline = pulled.At.Add(r.Component.Timeout)
	}
}

// putAhead creates the new objects that a pull needs, and takes them off those
// that are yet to be put. With the Namespaces in place, more can be dry-run.
func (r *run) putAhead(ctx context.Context, ahead []state.Manifest) error {
	put := func(namespaces bool) error {
		return kube.Each(ctx, ahead, func(m state.Manifest) error {
			if (m.GroupKind() == state.NamespaceKind) != namespaces {
				return nil
			}
			return about(m.Ref, r.put(ctx, m))
		})
	}
	_, late := r.checkable()
	late = slices.DeleteFunc(late, func(m state.Manifest) bool { return !kube.BuiltIn(m.Group) })
	if err := put(true); err != nil {
		return err
	}
	if err := r.define(ctx, nil); err != nil {
		return err
	}
	if err := r.dryRun(ctx, late); err != nil {
		return err
	}
	if err := put(false); err != nil {
		return err
	}
	r.Put = slices.DeleteFunc(slices.Clone(r.Put), func(m state.Manifest) bool { _, done := r.result.Live[m.Ref]; return done })
	return nil
}

// sweep removes a pre-pull's objects, and an inventory that told of nothing else.
func (r *run) sweep(ctx context.Context) error {
	inventory := &r.result.Inventory
	if inventory.Pulling == nil {
		return nil
	}
	if err := prepull.Sweep(ctx, r.client, *inventory.Pulling); err != nil {
		return err
	}
	inventory.Pulling, r.unsaved = nil, true
	if inventory.Begun() || len(r.entries) > 0 || r.result.Pulled != nil {
		return nil
	}
	err := journal.DeleteInventory(ctx, r.client, *inventory)
	if err == nil {
		*inventory, r.unsaved = state.Inventory{}, false
	}
	return err
}
