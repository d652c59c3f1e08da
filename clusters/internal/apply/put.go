package apply

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// putAll applies tier by tier. Late is what can be dry-run only once the definitions are in place.
func (r *run) putAll(ctx context.Context, late []state.Manifest) error {
	ordinary := without(r.Put, slices.Concat(r.hooks.before, r.hooks.after))
	for t := range tiers {
		batch := inTier(ordinary, t)
		if t == gates && slices.ContainsFunc(batch, func(m state.Manifest) bool { _, exists := r.Live[m.Ref]; return m.Admits() && !exists }) {
			// A webhook that matches its own pods would keep them from being created.
			if err := r.awaitPods(ctx); err != nil {
				return err
			}
		}
		if len(batch) > 0 {
			r.report("applying " + format.Count(len(r.Put), "object"))
		}
		if err := kube.Each(ctx, batch, func(m state.Manifest) error { return about(m.Ref, r.put(ctx, m)) }); err != nil {
			return err
		}
		if t == definitions {
			if err := r.define(ctx, batch); err != nil {
				return err
			}
			if err := r.dryRun(ctx, late); err != nil {
				return err
			}
			if err := r.runHooks(ctx, r.hooks.before); err != nil {
				return err
			}
		}
	}
	return nil
}

// define makes the step's kinds and its default namespace ready for use.
func (r *run) define(ctx context.Context, applied []state.Manifest) error {
	crds := slices.DeleteFunc(slices.Clone(applied), func(m state.Manifest) bool { return m.GroupKind() != state.CRDKind })
	if err := r.await(ctx, crds, func(_ *unstructured.Unstructured, h state.Health) bool { return h.OK() }); err != nil {
		return err
	}
	for _, crd := range crds {
		r.client.Define(crd)
	}
	if !r.needsNamespace() {
		return nil
	}
	// It is in no inventory, so it is never deleted.
	namespace := state.Ref{Kind: "Namespace", Name: r.Component.Namespace}
	return about(namespace, r.retrying(ctx, namespace, func() error {
		_, err := r.client.Core.Namespaces().Get(ctx, namespace.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = r.client.Core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name}}, metav1.CreateOptions{})
		}
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	}))
}

// needsNamespace reports whether the component's namespace may be missing.
func (r *run) needsNamespace() bool {
	name := r.Component.Namespace
	for ref := range r.Live {
		if ref.Namespace == name {
			return false
		}
	}
	return name != "" && slices.ContainsFunc(r.Put, func(m state.Manifest) bool { return m.Namespace == name })
}

// put applies one manifest, and notes the outcome.
func (r *run) put(ctx context.Context, m state.Manifest) error {
	resource, err := r.resourceOf(m)
	if err != nil {
		return err
	}
	live, exists := r.Live[m.Ref]
	if r.replace[m.Ref] {
		if err := r.remove(ctx, []state.Ref{m.Ref}); err != nil {
			return err
		}
		live, exists = state.Object{}, false
	}
	body, err := outgoing(m, live)
	if err != nil {
		return err
	}
	readFirst := exists && (m.Once() || r.Action == state.Repair || live.Adoptable || live.OwnsReplicas && !setsReplicas(body))
	mode := kube.ReturnMetadata
	if readFirst || r.judge.Reads(m.GroupKind()) || m.GroupKind() == state.CRDKind {
		mode = kube.ReturnObject
	}

	var before *unstructured.Unstructured
	var after metav1.Object
	err = r.retrying(ctx, m.Ref, func() (err error) {
		if readFirst {
			if before, err = prepare(ctx, r.client.Objects(resource, m.Namespace), m, body); err != nil {
				return err
			}
		}
		if after = before; before == nil || !m.Once() {
			after, err = r.client.Apply(ctx, resource, body, mode)
		}
		return err
	})
	if err == nil {
		r.applied(ctx, m, live, before, after)
	}
	return err
}

// applied enters a manifest that has been put. Before is nil unless its object was read first.
func (r *run) applied(ctx context.Context, m state.Manifest, live state.Object, before *unstructured.Unstructured, after metav1.Object) {
	object := observe.Describe(ctx, r.judge, after)
	object.Autoscaled = live.Autoscaled
	whole, _ := after.(*unstructured.Unstructured)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Live[m.Ref], r.unsaved = object, true
	r.result.Gone = slices.DeleteFunc(r.result.Gone, func(ref state.Ref) bool { return ref == m.Ref })
	r.entries[m.Ref] = state.Entry{
		Ref: m.Ref, Digest: m.Digest, Revealed: r.revealed[m.Ref], UID: object.UID, Fingerprint: object.Fingerprint, Owner: object.Owner,
		Replicas: observe.SetsReplicas(m) && (object.OwnsReplicas || live.Autoscaled), Fresh: r.entries[m.Ref].Fresh,
		Once: m.Once() || isHookJob(m), Fleeting: whole != nil && health.Fleeting(whole) || isHookJob(m),
	}
	if !object.Health.OK() {
		r.latest[m.Ref] = whole
	}
	switch _, existed := r.Live[m.Ref]; {
	case !existed:
		r.result.Created = append(r.result.Created, m.Ref)
	case before == nil || !reflect.DeepEqual(content(before), content(whole)):
		r.result.Changed = append(r.result.Changed, m.Ref)
		r.result.Editors = append(r.result.Editors, displaced(before, whole)...)
	}
}

func (r *run) resourceOf(m state.Manifest) (kube.Resource, error) {
	resource, err := r.client.Resource(m.Body.GroupVersionKind())
	if err == nil && resource.Namespaced != (m.Namespace != "") {
		err = errors.New("its kind has changed scope since it was planned")
	}
	return resource, err
}

// content is an object without what changes on every write or by itself.
func content(u *unstructured.Unstructured) map[string]any {
	c := maps.Clone(u.Object)
	delete(c, "status")
	c["metadata"] = [2]map[string]string{u.GetLabels(), u.GetAnnotations()}
	return c
}

// displaced names the managers that an apply took fields from.
func displaced(before, after *unstructured.Unstructured) []string {
	if before == nil {
		return nil
	}
	var managers []string
	kept := after.GetManagedFields()
	for _, entry := range before.GetManagedFields() {
		if entry.Manager != kube.Manager && entry.Subresource != "status" &&
			!slices.ContainsFunc(kept, func(k metav1.ManagedFieldsEntry) bool { return reflect.DeepEqual(k, entry) }) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}
