package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// deleteAll goes through the tiers backwards. Custom resources go before the
// workloads, since one of those may have to run their finalizers.
func (r *run) deleteAll(ctx context.Context) error {
	rank := func(ref state.Ref) int {
		if !kube.BuiltIn(ref.Group) {
			return 2*int(workloads) + 1
		}
		return 2 * int(tierOf(ref))
	}
	for turn := 2 * int(gates); turn >= 0; turn-- {
		batch := slices.DeleteFunc(slices.Clone(r.Delete), func(ref state.Ref) bool { return rank(ref) != turn })
		if len(batch) == 0 {
			continue
		}
		r.report("deleting " + format.Count(len(r.Delete), "object"))
		before := len(r.result.Gone)
		err := r.remove(ctx, batch)
		for _, ref := range r.result.Gone[before:] {
			delete(r.entries, ref)
			r.result.Deleted, r.unsaved = append(r.result.Deleted, ref), true
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remove deletes objects, and adds each to the result's Gone once it has gone.
func (r *run) remove(ctx context.Context, refs []state.Ref) error {
	if err := kube.Each(ctx, refs, func(ref state.Ref) error { return r.delete(ctx, ref, nil) }); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, max(time.Until(r.Deadline), min(r.Component.Timeout, time.Minute)))
	defer cancel()
	err := kube.Each(ctx, refs, func(ref state.Ref) error {
		if resource, err := r.client.Resource(ref.GroupKind().WithVersion("")); err == nil {
			if r.client.Follow(waiting, kube.Query{Resource: resource, Namespace: ref.Namespace, Name: ref.Name}, "", func(news kube.News) bool {
				return news.Deleted || !slices.ContainsFunc(news.Objects, func(u *unstructured.Unstructured) bool { return string(u.GetUID()) == r.Live[ref].UID })
			}) != nil {
				return about(ref, errLingers)
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.result.Gone = append(r.result.Gone, ref)
		return nil
	})
	return err
}

// delete asks for the very object that was seen to go, and no successor of it.
func (r *run) delete(ctx context.Context, ref state.Ref, dryRun []string) error {
	live := r.Live[ref]
	if live.Unknown {
		return about(ref, refusedDelete{errors.New(live.Health.Problem)})
	}
	resource, err := r.client.Resource(ref.GroupKind().WithVersion(""))
	if err == nil {
		err = r.retrying(ctx, ref, func() error {
			err := r.client.Objects(resource, ref.Namespace).Delete(ctx, ref.Name, metav1.DeleteOptions{
				Preconditions:     &metav1.Preconditions{UID: ptr.To(types.UID(live.UID))},
				PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
				DryRun:            dryRun,
			})
			if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
				return nil
			}
			return err
		})
	}
	if err != nil && !errors.Is(err, kube.ErrNotServed) {
		return about(ref, refusedDelete{err})
	}
	return nil
}
