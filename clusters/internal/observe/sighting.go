package observe

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Query selects the objects of an observed component.
func Query(client *kube.Client, c format.Component) (kube.Query, error) {
	kind := schema.FromAPIVersionAndKind(c.Observe.APIVersion, c.Observe.Kind)
	if c.Observe.APIVersion == "" {
		found, _ := client.Find(func(r kube.Resource) bool { return r.Kind == kind.Kind })
		kind.Group = found.Group
	}
	resource, err := client.Resource(kind)
	q := kube.Query{Resource: resource, Name: c.Observe.Name}
	if resource.Namespaced {
		q.Namespace = cmp.Or(c.Observe.Namespace, c.Namespace)
	}
	return q, err
}

// Look reads an observed component. It fails only if the API server does not answer.
func Look(ctx context.Context, client *kube.Client, c format.Component, judge *health.Judge) (state.Sighting, error) {
	q, err := Query(client, c)
	objects := map[state.Ref]state.Object{}
	if err == nil {
		err = client.List(ctx, q, func(object metav1.Object) { objects[q.Resource.Ref(object)] = Describe(ctx, judge, object) })
		if err != nil && !kube.Answered(err) {
			return state.Sighting{}, err
		}
	}
	if err != nil {
		return state.Sighting{Health: state.Health{Problem: err.Error()}}, nil //nolint:nilerr // it is this component's trouble alone
	}
	return Sum(c, objects), nil
}

// Sum gives an observed component the health of its worst object and the version of its oldest.
func Sum(c format.Component, objects map[state.Ref]state.Object) state.Sighting {
	var s state.Sighting
	if len(objects) == 0 {
		wanted := state.Ref{Kind: c.Observe.Kind, Namespace: cmp.Or(c.Observe.Namespace, c.Namespace), Name: cmp.Or(c.Observe.Name, "*")}
		s.Health.Problem = wanted.String() + ": it does not exist"
	}
	for _, ref := range slices.SortedFunc(maps.Keys(objects), state.Ref.Compare) {
		object := objects[ref]
		if s.Health.OK() && !object.Health.OK() {
			s.Health = state.Health{Problem: ref.String() + ": " + object.Health.Problem, Final: object.Health.Final}
		}
		if len(object.Images) == 0 {
			continue
		}
		// A sidecar may come first, so prefer an image that is named like the component.
		main := slices.IndexFunc(object.Images, func(image string) bool { return strings.Contains(path.Base(image), c.Name) })
		if version := format.ImageVersion(object.Images[max(main, 0)]); s.Version.IsZero() || version.Less(s.Version) {
			s.Version = version
		}
		s.Images = append(s.Images, object.Images...)
	}
	s.Images = slices.Compact(slices.Sorted(slices.Values(s.Images)))
	return s
}
