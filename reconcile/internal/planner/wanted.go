package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Build is a component of the route and what rendering it gave.
type Build struct {
	format.Component
	Objects []*unstructured.Unstructured
	// Contents is that of Objects, if it is shared with other builds.
	Contents *Contents
	// Source is the digest of the render's inputs.
	Source         string
	UsesKubernetes bool
	Reveal         state.Reveal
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

func (b Build) contents() *Contents {
	if b.Contents == nil {
		return NewContents(b.Objects)
	}
	return b.Contents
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
	// templates are those of the way ahead, in order, and filled what came of them.
	templates []TemplateKey
	filled    map[TemplateKey]Filled
	// idleFailures are those of the drivers that are not on the way.
	idleFailures []format.Finding
	scopes       scopes
	// former has what ran before, for the components that change or leave.
	former map[string]*component
	// unfinished has what a step that has not ended well was to apply.
	unfinished map[string]*component
	pins       pins
	// listings and diffs are set by [Wanted.Compare].
	listings listings
	diffs    map[string]*diff
}

type claim struct {
	component string
	manifest  *state.Manifest
}

type component struct {
	state.Component
	subject        format.Subject
	set            *manifestSet
	target         state.Target
	inputs         string
	failure        *format.Finding
	previous       *component
	usesKubernetes bool
	needs          []need
	// earlier says, by their index, which components come before it, directly or not.
	earlier []bool
	index   int
	// ahead are its later renders on the way to another Kubernetes, in order.
	ahead []stop
}

// A stop is a component as it is applied under the Kubernetes of a slot.
type stop struct {
	*component
	slot int
}

// movable reports whether it is upkeep that changes the component's version.
func (c *component) movable() bool { return c.Observe == nil || len(c.Command) > 0 }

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
	w := &Wanted{cluster: cluster, byName: map[string]*component{}}
	builds, objects := slices.Clone(builds), 0
	for i, b := range builds {
		builds[i].Contents, objects = b.contents(), objects+len(b.Objects)
	}
	w.claims = make(map[state.Ref][]claim, objects)
	w.unfinished = map[string]*component{}
	w.scopes, w.former, w.filled = newScopes(builds, seen), map[string]*component{}, map[TemplateKey]Filled{}
	for _, b := range builds {
		c := newComponent(b, w.scopes)
		w.components = append(w.components, c)
		w.byName[c.Name] = c
		if b.Failure != nil || b.Skipped {
			w.incomplete = append(w.incomplete, c.Name)
		}
		own := make([]claim, len(c.Manifests)) // Nearly every object has one claim, so those share an allocation.
		for i, m := range c.Manifests {
			if own[i] = (claim{c.Name, &c.Manifests[i]}); w.claims[m.Ref] == nil {
				w.claims[m.Ref] = own[i : i+1 : i+1]
			} else {
				w.claims[m.Ref] = append(w.claims[m.Ref], own[i])
			}
		}
	}
	w.order()
	return w
}

// SetFilled adds what came of one of the [Wanted.Templates].
func (w *Wanted) SetFilled(tmpl Template, filled Filled) {
	w.templates, w.filled[tmpl.TemplateKey] = append(w.templates, tmpl.TemplateKey), filled
	if tmpl.Component != nil && filled.Failure == nil {
		b := Build{Component: *tmpl.Component, Objects: filled.Objects, Contents: filled.Contents, Source: filled.Source}
		b.Version = tmpl.Version
		c := w.byName[b.Name]
		c.ahead = append(c.ahead, stop{newComponent(b, w.scopes), tmpl.Slot})
	}
}

// SetFormer adds what a component rendered before the change that is now asked of it.
func (w *Wanted) SetFormer(b Build) { w.former[b.Name] = newComponent(b, w.scopes) }

// SetUnfinished adds what a component's last step applied, without its becoming healthy.
// It returns that step's target.
func (w *Wanted) SetUnfinished(b Build) state.Target {
	w.unfinished[b.Name] = newComponent(b, w.scopes)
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
	c := &component{Component: state.Component{Component: b.Component, Reveal: b.Reveal}, failure: b.Failure, usesKubernetes: b.UsesKubernetes}
	c.subject, c.target = format.ComponentSubject(b.Name), b.target()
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
	c.set = b.contents().place(b.Namespace, scopes)
	c.Manifests = c.set.manifests
	return c
}

func digest[T any](value T) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(value); err != nil {
		fmt.Fprint(hash, value) // YAML has numbers that JSON lacks; the API server will say so.
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
