package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// patience is how long a busy API server is asked again.
const patience = 5 * time.Second

// A search is for the objects of one kind, each with its component's judge.
type search struct {
	kind   schema.GroupVersionKind
	judges map[state.Ref]*health.Judge
}

type inspector struct {
	client *kube.Client
	mu     sync.Mutex
	found  state.Inspection
}

// Inspect looks up every object that a component renders or an inventory lists,
// and the observed components. It fails only if the API server does not answer, or stays busy;
// a kind that cannot be read leaves its objects Unknown.
func Inspect(ctx context.Context, client *kube.Client, components []state.Component, inventories map[string]state.Inventory) (state.Inspection, error) {
	in := &inspector{client: client, found: state.Inspection{Objects: map[state.Ref]state.Object{}, Sightings: map[string]state.Sighting{}}}
	searches := map[schema.GroupKind]*search{}
	want := func(ref state.Ref, version string, judge *health.Judge) {
		s := searches[ref.GroupKind()]
		if s == nil {
			s = &search{ref.GroupKind().WithVersion(version), map[state.Ref]*health.Judge{}}
			searches[ref.GroupKind()] = s
		}
		if s.judges[ref] == nil || judge.HasRule(ref.GroupKind()) {
			s.judges[ref] = judge
		}
	}

	var tasks []func() error
	var scalable bool
	plain := health.NewJudge(client, nil)
	for _, c := range components {
		judge := plain
		if len(c.Health) > 0 {
			judge = health.NewJudge(client, c.Health)
		}
		if c.Observe != nil {
			tasks = append(tasks, func() error { return in.sight(ctx, c, judge) })
		}
		for _, m := range c.Manifests {
			want(m.Ref, m.Body.GroupVersionKind().Version, judge)
			scalable = scalable || SetsReplicas(m)
		}
	}
	for _, inventory := range inventories {
		for _, entry := range inventory.Entries {
			want(entry.Ref, "", plain)
		}
	}
	for _, s := range searches {
		tasks = append(tasks, func() error { return in.search(ctx, s) })
	}
	var scaled []state.Ref
	if scalable {
		tasks = append(tasks, func() (err error) { scaled, err = autoscaled(ctx, client); return err })
	}

	err := kube.Each(ctx, tasks, func(task func() error) error { return task() })
	for _, ref := range scaled {
		if object, exists := in.found.Objects[ref]; exists {
			object.Autoscaled = true
			in.found.Objects[ref] = object
		}
	}
	return in.found, err
}

// search lists what carries upkeep's label, and then looks for the rest, which
// at rest is nothing, in their own namespaces.
func (in *inspector) search(ctx context.Context, s *search) error {
	resource, err := in.client.Resource(s.kind)
	if err != nil {
		resource, err = in.client.Resource(s.kind.GroupKind().WithVersion(""))
	}
	if errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	missing := maps.Clone(s.judges)
	if err == nil {
		// A busy server says nothing of the objects: taken for their health, it would fail a step.
		// Another group may have a server of its own, whose trouble is its components' alone.
		builtIn := kube.BuiltIn(s.kind.Group)
		busy := func(err error) bool { return apierrors.IsTooManyRequests(err) || builtIn && kube.Overloaded(err) }
		err = kube.Retry(ctx, time.Now().Add(patience), busy, func() error { return in.list(ctx, resource, missing) })
		if err != nil && !kube.Answered(err) || builtIn && busy(err) {
			return err
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		for ref := range missing {
			in.add(ref, state.Object{Unknown: true, Health: state.Health{Problem: "it cannot be read: " + err.Error()}})
		}
	}
	return nil
}

// list takes each object that it finds out of missing.
func (in *inspector) list(ctx context.Context, resource kube.Resource, missing map[state.Ref]*health.Judge) error {
	all := kube.Query{Resource: resource, Labels: kube.ManagedLabel, MetadataOnly: true}
	for ref, judge := range missing {
		all.MetadataOnly = all.MetadataOnly && !judge.Reads(ref.GroupKind())
	}
	take := func(object metav1.Object) {
		ref := resource.Ref(object)
		if judge := missing[ref]; judge != nil {
			delete(missing, ref)
			in.add(ref, Describe(ctx, judge, object))
		}
	}
	if err := in.client.List(ctx, all, take); err != nil {
		return err
	}
	byNamespace := map[string][]string{}
	for ref := range missing {
		if resource.Namespaced == (ref.Namespace != "") {
			byNamespace[ref.Namespace] = append(byNamespace[ref.Namespace], ref.Name)
		}
	}
	var mu sync.Mutex
	return kube.Each(ctx, slices.Collect(maps.Keys(byNamespace)), func(namespace string) error {
		rest := kube.Query{Resource: resource, Namespace: namespace, Labels: "!" + kube.ManagedLabel, MetadataOnly: all.MetadataOnly}
		if names := byNamespace[namespace]; len(names) == 1 {
			rest.Name = names[0]
		}
		return in.client.List(ctx, rest, func(object metav1.Object) {
			mu.Lock()
			defer mu.Unlock()
			take(object)
		})
	})
}

func (in *inspector) add(ref state.Ref, object state.Object) {
	if ref.GroupKind() == state.CRDKind {
		object.Defines, _ = in.client.Find(func(r kube.Resource) bool { return r.GroupResource().String() == ref.Name })
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.found.Objects[ref] = object
}

func (in *inspector) sight(ctx context.Context, c state.Component, judge *health.Judge) error {
	sighting, err := Look(ctx, in.client, c.Component, judge)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.found.Sightings[c.Name] = sighting
	return err
}

// autoscaled lists the targets of the cluster's HorizontalPodAutoscalers.
func autoscaled(ctx context.Context, client *kube.Client) (targets []state.Ref, err error) {
	hpas := kube.Resource{GroupVersionResource: schema.GroupVersionResource{Group: "autoscaling", Version: "v1", Resource: "horizontalpodautoscalers"}}
	err = client.List(ctx, kube.Query{Resource: hpas}, func(hpa metav1.Object) {
		target, _, _ := unstructured.NestedStringMap(hpa.(*unstructured.Unstructured).Object, "spec", "scaleTargetRef")
		kind := schema.FromAPIVersionAndKind(target["apiVersion"], target["kind"])
		targets = append(targets, state.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: hpa.GetNamespace(), Name: target["name"]})
	})
	return targets, err
}
