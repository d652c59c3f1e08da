package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Search goes through the manifests for stale pins and removed APIs, after
// [Wanted.SetFilled] and [Wanted.SetFormer]. To give file and line, it asks for the texts,
// by name, behind a render in which it has found something: a template's, or for a
// key with nothing but a subject, that component's build.
func (w *Wanted) Search(seen state.Cluster, now time.Time, texts func(TemplateKey) map[string]string) {
	files := func(key TemplateKey) (files []preflight.File) {
		byName := texts(key)
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			files = append(files, preflight.File{Name: name, Text: byName[name]})
		}
		return files
	}
	d := &decision{Wanted: w, seen: seen, route: route.Find(w.cluster, seen, now)}
	w.pins = pins{}
	d.findPins(files)
	d.findDeclarations(files)
}

// originOf is the key by which Search asks for the files behind one of c's renders.
func originOf(c, render *component) TemplateKey {
	key := TemplateKey{Subject: format.ComponentSubject(c.Name)}
	for _, s := range c.ahead {
		if s.component == render {
			key.Version, key.Slot = s.Version, s.slot
		}
	}
	return key
}

// predecessor returns the render that c's build takes over from, as ran does. It is nil
// where the build has nothing to compare with it.
func (d *decision) predecessor(c *component) (_ *component, known bool) {
	if c.Observe != nil || slices.Contains(d.incomplete, c.Name) {
		return nil, true
	}
	return d.ran(c.Name)
}
