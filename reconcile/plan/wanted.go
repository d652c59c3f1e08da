package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Build is a component of the route and what rendering it gave.
type Build struct {
	format.Component
	Objects []*unstructured.Unstructured
	// Source is the digest of the render's inputs.
	Source         string
	UsesKubernetes bool
	Failure        *format.Finding
	// Skipped means that it cannot be rendered until the cluster has been seen.
	Skipped bool
	// Previous is the last healthy revision, needed only while a rollback is due.
	Previous *Build
}

// Rendered reports whether the build has the component's objects.
func (b Build) Rendered() bool { return b.Failure == nil && !b.Skipped && b.Observe == nil }

// Gave reports whether these are the very inputs that were seen healthy.
func (b Build) Gave(h format.Healthy) bool {
	return b.target() == state.Target{Version: h.Version, Source: h.Source}
}

func (b Build) target() state.Target {
	if b.Observe != nil {
		return state.Target{Version: b.Version}
	}
	return state.Target{Version: b.Version, Source: digest([]string{b.Source, b.Namespace})}
}

// Wanted is everything that Git asks of a cluster, in the form that [Decide] needs.
type Wanted struct {
	cluster    format.Cluster
	components []*component // in order
	byName     map[string]*component
	// claims says which components render each object.
	claims map[state.Ref][]claim
	// providers says which component defines each Namespace and custom kind,
	// and used has those that some manifest needs.
	providers map[need][]string
	used      map[need]bool
	// incomplete names the components whose objects are not known.
	incomplete []string
	// errands are those of the way ahead, in order, and trials what came of them.
	errands []ErrandKey
	trials  map[ErrandKey]Trial
	scopes  scopes
	// former has what ran before, for the components that change or leave.
	former map[string]*component
	// began has what a step that has not ended well was to apply.
	began map[string]*component
	pins  pins
}

type claim struct {
	component string
	manifest  state.Manifest
}

type component struct {
	state.Component
	target         state.Target
	inputs         string
	failure        *format.Finding
	previous       *component
	usesKubernetes bool
	needs          []need
	// before has every component that comes earlier, directly or not.
	before map[string]bool
	// ahead are its later renders on the way to another Kubernetes, in order.
	ahead []stop
}

// A stop is a component as it is applied under the Kubernetes of a slot.
type stop struct {
	*component
	slot int
}

// last is the component as it is at the end of the way.
func (c *component) last() *component {
	if len(c.ahead) == 0 {
		return c
	}
	return c.ahead[len(c.ahead)-1].component
}

// Prepare gives each rendered object its identity, and the components their order.
func Prepare(cluster format.Cluster, builds []Build, seen state.Cluster) *Wanted {
	cluster.PausedAt = PausedBy(cluster, seen.Journal.Pause)
	w := &Wanted{cluster: cluster, byName: map[string]*component{}, claims: map[state.Ref][]claim{}}
	w.began = map[string]*component{}
	w.scopes, w.former, w.trials = newScopes(builds, seen), map[string]*component{}, map[ErrandKey]Trial{}
	for _, b := range builds {
		c := newComponent(b, w.scopes)
		w.components = append(w.components, c)
		w.byName[c.Name] = c
		if b.Failure != nil || b.Skipped {
			w.incomplete = append(w.incomplete, c.Name)
		}
		for _, m := range c.Manifests {
			w.claims[m.Ref] = append(w.claims[m.Ref], claim{c.Name, m})
		}
	}
	w.order()
	return w
}

// Tried adds what came of one of the [Wanted.Errands].
func (w *Wanted) Tried(e Errand, trial Trial) {
	w.errands, w.trials[e.ErrandKey] = append(w.errands, e.ErrandKey), trial
	if e.Component != nil && trial.Failure == nil {
		b := Build{Component: *e.Component, Objects: trial.Objects, Source: trial.Source}
		b.Version = e.Version
		c := w.byName[b.Name]
		c.ahead = append(c.ahead, stop{newComponent(b, w.scopes), e.Slot})
	}
}

// Ran adds what a component rendered before the change that is now asked of it.
func (w *Wanted) Ran(b Build) { w.former[b.Name] = newComponent(b, w.scopes) }

// Began adds what a component's last step applied, without its becoming healthy.
// It returns that step's target.
func (w *Wanted) Began(b Build) state.Target {
	w.began[b.Name] = newComponent(b, w.scopes)
	return b.target()
}

// Components returns what has to be looked for in the cluster.
func (w *Wanted) Components() []state.Component {
	var all []state.Component
	for _, c := range w.components {
		all = append(all, c.Component)
		if c.previous != nil {
			all = append(all, c.previous.Component)
		}
	}
	return all
}

func newComponent(b Build, scopes scopes) *component {
	c := &component{Component: state.Component{Component: b.Component}, failure: b.Failure, usesKubernetes: b.UsesKubernetes}
	c.target = b.target()
	c.inputs = digest(struct {
		Target   state.Target
		Timeout  int64
		Rollback bool
		Health   []format.HealthRule
		Observe  *format.Observe
		PrePull  bool `json:",omitempty"`
	}{c.target, int64(b.Timeout), b.Rollback, b.Health, b.Observe, b.PrePull})
	if b.Previous != nil {
		c.previous = newComponent(*b.Previous, scopes)
	}
	for _, body := range b.Objects {
		kind := body.GroupVersionKind().GroupKind()
		ref := state.Ref{Group: kind.Group, Kind: kind.Kind, Name: body.GetName()}
		if scopes.namespaced(kind) {
			ref.Namespace = cmp.Or(body.GetNamespace(), b.Namespace, "default")
		}
		c.Manifests = append(c.Manifests, state.Manifest{Ref: ref, Digest: digestOf(ref, body), Body: body})
	}
	return c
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

func digest[T any](value T) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(value); err != nil {
		fmt.Fprint(hash, value) // YAML has numbers that JSON lacks; the API server will say so.
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// scopes says which kinds live in a namespace.
type scopes struct{ served, defined map[schema.GroupKind]bool }

func newScopes(builds []Build, seen state.Cluster) scopes {
	s := scopes{seen.Namespaced, map[schema.GroupKind]bool{}}
	// An object keeps its identity while its API cannot be discovered.
	for _, name := range sortedKeys(seen.Inventories) {
		for _, entry := range seen.Inventories[name].Entries {
			if entry.UID != "" {
				s.defined[entry.GroupKind()] = entry.Namespace != ""
			}
		}
	}
	for _, b := range builds {
		for _, body := range b.Objects {
			m := state.Manifest{Ref: state.Ref{Group: body.GroupVersionKind().Group, Kind: body.GetKind()}, Body: body}
			if kind, namespaced, ok := m.Defines(); ok {
				s.defined[kind] = namespaced
			}
		}
	}
	return s
}

func (s scopes) namespaced(kind schema.GroupKind) bool {
	if namespaced, ok := s.served[kind]; ok {
		return namespaced
	}
	if namespaced, ok := s.defined[kind]; ok {
		return namespaced
	}
	return !clusterWide[kind.Kind]
}

// clusterWide stands in for discovery when planning without the cluster.
var clusterWide = map[string]bool{
	"APIService": true, "CSIDriver": true, "ClusterRole": true, "ClusterRoleBinding": true,
	"CustomResourceDefinition": true, "DeviceClass": true, "FlowSchema": true, "IngressClass": true,
	"MutatingAdmissionPolicy": true, "MutatingAdmissionPolicyBinding": true, "MutatingWebhookConfiguration": true,
	"Namespace": true, "Node": true, "PersistentVolume": true, "PodSecurityPolicy": true, "PriorityClass": true,
	"PriorityLevelConfiguration": true, "RuntimeClass": true, "StorageClass": true, "ValidatingAdmissionPolicy": true,
	"ValidatingAdmissionPolicyBinding": true, "ValidatingWebhookConfiguration": true, "VolumeAttributesClass": true,
}
