package apply

import (
	"context"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Unjam does only what a step changes in existing admission configurations. It
// is for when a dead webhook refuses the writes that have to precede a step.
func Unjam(ctx context.Context, client *kube.Client, step state.Step) error {
	r := newRun(ctx, client, step, func(string) {})
	err := r.reveal(ctx)
	if err == nil {
		err = r.admissionFirst(ctx)
	}
	if err == nil {
		journal.AwaitAdmission(ctx, client)
	}
	return err
}

// admissionFirst leaves the inventory alone: the step proper repeats these
// requests, or finds them done, and records them then.
func (r *run) admissionFirst(ctx context.Context) error {
	for _, m := range r.Put {
		if live, exists := r.Live[m.Ref]; exists && m.Admits() && !m.Once() {
			resource, err := r.resourceOf(m)
			if err != nil {
				return about(m.Ref, err)
			}
			body, err := outgoing(m, live)
			if err == nil {
				_, err = r.client.Apply(ctx, resource, body, kube.ReturnMetadata)
			}
			if err != nil {
				return about(m.Ref, err)
			}
		}
	}
	admission := slices.DeleteFunc(slices.Clone(r.Delete), func(ref state.Ref) bool { return !ref.Admits() })
	return kube.Each(ctx, admission, func(ref state.Ref) error { return r.delete(ctx, ref, nil) })
}
