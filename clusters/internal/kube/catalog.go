package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// settling is how long API servers may take to act on a changed CRD.
const settling = 5 * time.Second

// A Resource is where the API serves a kind.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// Ref identifies an object of this resource.
func (r Resource) Ref(object metav1.Object) state.Ref {
	return state.Ref{Group: r.Group, Kind: r.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

type catalog struct {
	kinds map[schema.GroupKind][]Resource // the preferred version first
	// silent are the groups whose server did not answer discovery.
	silent map[string]bool
	// defined is when upkeep last wrote a kind's CRD.
	defined map[schema.GroupKind]time.Time
}

var (
	// ErrNotServed means that the cluster certainly does not have a kind.
	ErrNotServed = errors.New("the cluster does not serve")
	// ErrSilent means that it may well have it, but that its server cannot be asked.
	ErrSilent = errors.New("does not answer")
)

// Discover learns afresh which kinds the cluster serves.
func (c *Client) Discover(ctx context.Context) error {
	groups, lists, err := c.Discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return err
	}
	fresh := catalog{map[schema.GroupKind][]Resource{}, map[string]bool{}, map[schema.GroupKind]time.Time{}}
	for version := range failed {
		fresh.silent[version.Group] = true
	}
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			for _, r := range byVersion[version.GroupVersion] {
				if kind := (schema.GroupKind{Group: group.Name, Kind: r.Kind}); !strings.Contains(r.Name, "/") {
					at := schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: r.Name}
					fresh.kinds[kind] = append(fresh.kinds[kind], Resource{at, r.Kind, r.Namespaced})
				}
			}
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for kind, when := range c.catalog.defined {
		if time.Since(when) < settling {
			fresh.kinds[kind], fresh.defined[kind] = c.catalog.kinds[kind], when
		}
	}
	c.catalog = fresh
	return nil
}

// Define adds the kind of a CRD that has just been applied, ahead of discovery.
func (c *Client) Define(crd state.Manifest) {
	kind, namespaced, _ := crd.Defines()
	plural, _, _ := strings.Cut(crd.Name, ".")
	var resources []Resource
	for _, version := range Items(crd.Body.Object, "spec", "versions") {
		if name, _ := version["name"].(string); version["served"] == true {
			resources = append(resources, Resource{kind.WithVersion(name).GroupVersion().WithResource(plural), kind.Kind, namespaced})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catalog.kinds[kind], c.catalog.defined[kind] = resources, time.Now()
}

// Settling reports whether a kind's CRD has changed so lately that the API
// server may still refuse objects that suit it.
func (c *Client) Settling(kind schema.GroupKind) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return time.Since(c.catalog.defined[kind]) < settling
}

// Resource finds a kind at a version, or at the preferred one if that is empty.
func (c *Client) Resource(kind schema.GroupVersionKind) (Resource, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var others []string
	for _, r := range c.catalog.kinds[kind.GroupKind()] {
		if kind.Version == "" || r.Version == kind.Version {
			return r, nil
		}
		others = append(others, r.GroupVersion().String())
	}
	name := strings.TrimSuffix(kind.Kind+" in "+strings.TrimSuffix(kind.GroupVersion().String(), "/"), " in ")
	switch {
	case c.catalog.silent[kind.Group]:
		return Resource{}, fmt.Errorf("the APIService of %s %w", kind.Group, ErrSilent)
	case len(others) > 0:
		return Resource{}, fmt.Errorf("%w %s, only in %s", ErrNotServed, name, strings.Join(others, " and "))
	}
	return Resource{}, fmt.Errorf("%w %s", ErrNotServed, name)
}

// Find returns the first served kind that matches, Kubernetes' own by preference.
func (c *Client) Find(matches func(Resource) bool) (schema.GroupKind, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	kinds := slices.DeleteFunc(slices.Collect(maps.Keys(c.catalog.kinds)), func(kind schema.GroupKind) bool {
		return !slices.ContainsFunc(c.catalog.kinds[kind], matches)
	})
	if len(kinds) == 0 {
		return schema.GroupKind{}, false
	}
	return slices.MinFunc(kinds, func(a, b schema.GroupKind) int {
		return cmp.Or(cmp.Compare(len(a.Group), len(b.Group)), cmp.Compare(a.Group, b.Group))
	}), true
}

// Scopes returns every served kind, and whether it is namespaced.
func (c *Client) Scopes() map[schema.GroupKind]bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	scopes := make(map[schema.GroupKind]bool, len(c.catalog.kinds))
	for kind, resources := range c.catalog.kinds {
		if len(resources) > 0 {
			scopes[kind] = resources[0].Namespaced
		}
	}
	return scopes
}

// BuiltIn reports whether a group is part of Kubernetes.
func BuiltIn(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == state.CRDKind.Group || group == "apiregistration.k8s.io"
}

// Items returns the mappings in a list field, without copying them.
func Items(object map[string]any, path ...string) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	list, _ := field.([]any)
	var items []map[string]any
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			items = append(items, m)
		}
	}
	return items
}
