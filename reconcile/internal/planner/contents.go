package planner

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
)

// Contents is what can be told of a render's objects without a cluster. Each
// thing is worked out once, so clusters that share a render should share this.
// It is safe for concurrent use.
type Contents struct {
	objects []*unstructured.Unstructured
	kinds   []schema.GroupKind
	// defines has the kinds of its CRDs, and whether they are namespaced.
	defines map[schema.GroupKind]bool
	sets    memo[placing, *manifestSet]
}

// A placing is what decides the objects' namespaces: the default one, and a
// byte for each kind that says whether it has any.
type placing struct{ namespace, scoped string }

// NewContents takes objects that nobody will change.
func NewContents(objects []*unstructured.Unstructured) *Contents {
	c := &Contents{objects: objects, defines: map[schema.GroupKind]bool{}}
	for _, body := range objects {
		kind := body.GroupVersionKind().GroupKind()
		if !slices.Contains(c.kinds, kind) {
			c.kinds = append(c.kinds, kind)
		}
		if defined, namespaced, ok := (state.Manifest{Ref: state.Ref{Group: kind.Group, Kind: kind.Kind}, Body: body}).Defines(); ok {
			c.defines[defined] = namespaced
		}
	}
	return c
}

// A manifestSet is a render's objects with their identities.
type manifestSet struct {
	manifests []state.Manifest
	// first is the position of each object's first manifest.
	first map[state.Ref]int
	// uses and provides are Namespaces and kinds; apis are the manifests' own. Each is there once.
	uses, provides []need
	apis           []preflight.API
	mentions       func() []preflight.Mention
	// digest is the same for the same manifests in any order.
	digest func() string
	// pulls has those of the manifests that have pods, by position.
	pulls    func() map[int][]state.Pull
	replaced memo[*manifestSet, []state.Replacement]
}

func (c *Contents) place(namespace string, scopes scopes) *manifestSet {
	scoped := make([]byte, len(c.kinds))
	for i, kind := range c.kinds {
		if scopes.namespaced(kind) {
			scoped[i] = 1
		}
	}
	return c.sets.get(placing{namespace, string(scoped)}, func() *manifestSet {
		manifests := make([]state.Manifest, len(c.objects))
		for i, body := range c.objects {
			kind := body.GroupVersionKind().GroupKind()
			ref := state.Ref{Group: kind.Group, Kind: kind.Kind, Name: body.GetName()}
			if scopes.namespaced(kind) {
				ref.Namespace = cmp.Or(body.GetNamespace(), namespace, "default")
			}
			manifests[i] = state.Manifest{Ref: ref, Digest: digestOf(ref, body), Body: body}
		}
		return newManifestSet(manifests)
	})
}

func newManifestSet(manifests []state.Manifest) *manifestSet {
	s := &manifestSet{manifests: manifests, first: make(map[state.Ref]int, len(manifests))}
	for i, m := range manifests {
		if _, repeated := s.first[m.Ref]; !repeated {
			s.first[m.Ref] = i
		}
		if kind, _, ok := m.Defines(); ok {
			s.provides = include(s.provides, need{kind: kind})
		} else if m.GroupKind() == state.NamespaceKind {
			s.provides = include(s.provides, need{namespace: m.Name})
		}
		s.uses, s.apis = include(include(s.uses, need{namespace: m.Namespace}), need{kind: m.GroupKind()}), include(s.apis, apiOf(m))
	}
	s.mentions = sync.OnceValue(func() []preflight.Mention { return preflight.Mentions(manifests) })
	s.digest = sync.OnceValue(func() string {
		all := make([]string, len(manifests))
		for i, m := range manifests {
			all[i] = m.Digest
		}
		slices.Sort(all)
		return digest(all)
	})
	s.pulls = sync.OnceValue(func() map[int][]state.Pull {
		all := map[int][]state.Pull{}
		for i, m := range manifests {
			if pulls := m.Pulls(); pulls != nil {
				all[i] = pulls
			}
		}
		return all
	})
	return s
}

// find returns an object's first manifest.
func (s *manifestSet) find(ref state.Ref) (state.Manifest, bool) {
	if i, ok := s.first[ref]; ok {
		return s.manifests[i], true
	}
	return state.Manifest{}, false
}

// digestOf is the same whether a manifest names its namespace or is given it.
func digestOf(ref state.Ref, body *unstructured.Unstructured) string {
	object := maps.Clone(body.Object)
	if metadata, ok := object["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		metadata["namespace"], object["metadata"] = ref.Namespace, metadata
	}
	return digest(object)
}

// A memo works each key's value out once.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, work func() V) V {
	value, known := m.values.Load(key)
	if !known {
		value, _ = m.values.LoadOrStore(key, sync.OnceValue(work))
	}
	return value.(func() V)()
}

// A need is a Namespace or a kind that must exist before an object can.
type need struct {
	namespace string
	kind      schema.GroupKind
}

func (n need) String() string {
	if n.namespace != "" {
		return "Namespace " + n.namespace
	}
	return "the CRD of " + n.kind.Kind
}

func apiOf(m state.Manifest) preflight.API {
	return preflight.API{Version: m.Body.GetAPIVersion(), Kind: m.Kind}
}

// Of manifestSets, the first that has an object counts.
type manifestSets []*manifestSet

func (sets manifestSets) find(ref state.Ref) (state.Manifest, bool) {
	for _, set := range sets {
		if m, ok := set.find(ref); ok {
			return m, true
		}
	}
	return state.Manifest{}, false
}
