package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

type (
	builds = []planner.Build
	option func(*planner.Build)
)

func version(text string) format.Version {
	v, err := format.ParseVersion(text)
	if err != nil {
		panic(err)
	}
	return v
}

// app is a component with one ConfigMap, which has its name and changes with its version.
func app(name, at string, options ...option) planner.Build {
	b := planner.Build{Source: at, Component: format.Component{Name: name, Version: version(at)}}
	b.Stage, b.Prune = format.DefaultStage, true
	renders("ConfigMap", "default", name)(&b)
	b.Objects[0].Object["data"] = at
	for _, change := range options {
		change(&b)
	}
	return b
}

func stage(s format.Stage) option      { return func(b *planner.Build) { b.Stage = s } }
func dependsOn(names ...string) option { return func(b *planner.Build) { b.DependsOn = names } }
func paused(b *planner.Build)          { b.Paused = true }
func neverPrunes(b *planner.Build)     { b.Prune = false }

func broken(b *planner.Build) {
	b.Objects, b.Failure = nil, &format.Finding{Subject: format.ComponentSubject(b.Name), Reason: format.RenderFailed}
}

func observed(b *planner.Build) { b.Objects, b.Observe = nil, &format.Observe{Kind: "Deployment"} }

var gadgetKind = schema.GroupKind{Group: "example.com", Kind: "Gadget"}

// renders adds an object. The only CRD is that of Gadget.
func renders(kind, namespace, name string) option {
	return func(b *planner.Build) {
		u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind}}
		switch kind {
		case gadgetKind.Kind:
			u.SetAPIVersion(gadgetKind.Group + "/v1")
		case state.CRDKind.Kind:
			u.SetAPIVersion(state.CRDKind.Group + "/v1")
			u.Object["spec"] = map[string]any{"group": gadgetKind.Group, "names": map[string]any{"kind": gadgetKind.Kind}}
		}
		u.SetNamespace(namespace)
		u.SetName(name)
		b.Objects, b.Source = append(b.Objects, u), b.Source+" "+name
	}
}

var (
	definesGadgets = renders(state.CRDKind.Kind, "", "gadgets")
	usesGadgets    = renders(gadgetKind.Kind, "default", "gadget")
	definesShop    = renders("Namespace", "", "shop")
	usesShop       = renders("ConfigMap", "shop", "cart")
	sharesSettings = renders("ConfigMap", "default", "settings")
)

// A world is what the planner is shown of a cluster, and how steps change that.
type world struct {
	state.Cluster
	at planner.Moment
}

// running returns a world in which the components have been rolled out.
func running(components builds) *world {
	w := &world{at: planner.Moment{Now: time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)}, Cluster: state.Cluster{
		Live: true, Control: state.Control{APIServers: []format.Version{version("1.34.3")}}, Namespaced: map[schema.GroupKind]bool{},
		Inventories: map[string]state.Inventory{},
		Inspection:  state.Inspection{Objects: map[state.Ref]state.Object{}, Sightings: map[string]state.Sighting{}},
	}}
	for w.advance(w.decide(components)) {
	}
	return w
}

func (w *world) decide(components builds) planner.Plan {
	return planner.Decide(planner.Prepare(format.Cluster{Name: "prod"}, components, w.Cluster), w.Cluster, w.at)
}

// advance has the first step that is ready succeed, and reports whether there was one.
func (w *world) advance(p planner.Plan) bool {
	i := slices.IndexFunc(p.Steps, planner.Step.Ready)
	if i >= 0 {
		w.succeed(p.Steps[i].Step)
	}
	return i >= 0
}

func (w *world) succeed(step state.Step) {
	c, entries := step.Component, map[state.Ref]state.Entry{}
	for _, entry := range slices.Concat(step.Inventory.Entries, step.Share) {
		entries[entry.Ref] = entry
	}
	for _, m := range step.Put {
		object := state.Object{UID: m.String(), Fingerprint: m.Digest}
		if kind, namespaced, ok := m.Defines(); ok {
			object.Defines, w.Namespaced[kind] = kind, namespaced
		}
		w.Objects[m.Ref], entries[m.Ref] = object, state.Entry{Ref: m.Ref, Digest: m.Digest, UID: object.UID, Fingerprint: m.Digest}
	}
	for _, ref := range step.Delete {
		delete(w.Objects, ref)
	}
	for _, ref := range slices.Concat(step.Delete, step.Forget) {
		delete(entries, ref)
	}
	inventory := step.Inventory
	inventory.Component, inventory.Stage, inventory.DependsOn, inventory.Prune = c.Name, c.Stage, c.DependsOn, c.Prune
	inventory.Entries = slices.SortedFunc(maps.Values(entries), func(a, b state.Entry) int { return a.Compare(b.Ref) })
	if step.Action == state.Apply || step.Action == state.Observe {
		inventory.Applied, inventory.Healthy = step.To, &format.Healthy{Version: step.To.Version, Source: step.To.Source}
	}
	if w.Inventories[c.Name] = inventory; step.Action == state.Remove {
		delete(w.Inventories, c.Name)
	}
	if step.Action == state.Apply || step.Action == state.Await {
		for _, m := range c.Manifests {
			w.edit(m.Ref, func(o *state.Object) { o.Health = state.Health{} })
		}
	}
}

func (w *world) edit(ref state.Ref, change func(*state.Object)) {
	if object, exists := w.Objects[ref]; exists {
		change(&object)
		w.Objects[ref] = object
	}
}

func own(name string) state.Ref {
	return state.Ref{Kind: "ConfigMap", Namespace: "default", Name: name}
}

func unwell(names ...string) func(*world) {
	return func(w *world) {
		for _, name := range names {
			w.edit(own(name), func(o *state.Object) { o.Health.Problem = "it is not ready" })
		}
	}
}

func drifted(name string) func(*world) {
	return func(w *world) { w.edit(own(name), func(o *state.Object) { o.Fingerprint = "edited" }) }
}

// describe gives a line for each step, finding and wait of a plan.
func describe(p planner.Plan) (lines []string) {
	for _, s := range p.Steps {
		line := fmt.Sprint(s.Action, " ", format.Move(s.Subject, s.From, s.To.Version))
		add := func(label string, items []string) {
			if len(items) > 0 {
				line += "; " + label + " " + strings.Join(items, ", ")
			}
		}
		add("delete", each(s.Delete, func(r state.Ref) string { return r.Name }))
		add("forget", each(s.Forget, func(r state.Ref) string { return r.Name }))
		add("after", each(s.After, format.Subject.Short))
		if s.Wait != "" {
			line += "; " + string(s.Wait)
		}
		lines = append(lines, line)
	}
	for _, f := range slices.Concat(p.Blockers, p.Failures, p.Warnings) {
		lines = append(lines, fmt.Sprint(f.Reason, ": ", f.Subject.Short()))
	}
	if p.Next != nil && p.Next.Reason != "" {
		lines = append(lines, fmt.Sprint("next ", p.Next.Subject.Short(), ": ", p.Next.Reason))
	}
	return lines
}

func each[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}
