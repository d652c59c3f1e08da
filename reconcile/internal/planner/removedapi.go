package planner

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// checkAPIs judges each manifest under the newest Kubernetes that it would run under.
func (d *decision) checkAPIs() {
	rt := d.route
	if rt.NewestMinor() < 0 {
		if len(d.components) > 0 {
			d.leaveUnchecked(format.RemovedAPI)
		}
		return
	}
	for _, c := range d.components {
		switch {
		case c.Observe != nil && rt.RaisesMinor(), c.failure == nil && slices.Contains(d.incomplete, c.Name):
			d.leaveUnchecked(format.RemovedAPI)
		case c.Observe == nil && c.failure == nil:
			d.checkAPIsOf(c, d.verdicts[c.subject])
		}
	}
	for _, key := range d.templates {
		d.checkDriverAPIs(key)
	}
}

func (d *decision) checkAPIsOf(c *component, v *verdict) {
	rt := d.route
	type use struct {
		state.Ref
		api preflight.API
	}
	told := map[use]bool{}
	judge := func(render *component, origin TemplateKey, minor int, aside string) []format.Finding {
		manifests := slices.DeleteFunc(render.unserved(minor), func(m state.Manifest) bool { return told[use{m.Ref, apiOf(m)}] })
		for _, m := range manifests {
			told[use{m.Ref, apiOf(m)}] = true
		}
		return d.removedAPIs(v.subject, manifests, origin, minor, aside)
	}
	block := func(findings []format.Finding) {
		for _, f := range findings {
			rt.Block(f, rt.Target, c.Version)
		}
	}

	stops := d.timeline(c, v)
	if now := rt.MinorAt(0); stops[0].slot == 0 {
		switch step := v.step; {
		case step != nil && (step.Action == state.Apply || step.Action == state.Repair && len(unserved(step.Put, now)) > 0):
			for _, f := range judge(c, originOf(c, c), now, "") {
				d.refuse(v, f)
			}
		case !rt.RaisesMinor():
			// Its objects run on, and a blocker would hold up all that comes after it.
			d.warn(judge(c, originOf(c, c), now, "")...)
		}
	}
	for i, s := range stops {
		minor, aside := max(rt.MinorAt(s.slot), rt.NewestMinor()), ""
		if i+1 < len(stops) {
			until := stops[i+1].slot
			if rt.Tracks(c.Name) || s.usesKubernetes {
				until-- // The hop itself replaces it.
			}
			minor = max(rt.MinorAt(s.slot), rt.MinorAt(until))
		} else if rt.Back {
			minor = rt.MinorAt(s.slot)
		}
		if s.Version != c.Version {
			aside = fmt.Sprintf(" of %s %s", c.Name, s.Version)
		}
		if rt.RaisesMinor() || s.slot > 0 {
			block(judge(s.component, originOf(c, s.component), minor, aside))
		}
	}

	before, known := d.predecessor(c)
	switch {
	case !rt.RaisesMinor() || before == c:
	case !known:
		d.leaveUnchecked(format.RemovedAPI)
	case before == nil:
	case v.parked || c.Paused:
		minor := rt.MinorAt(stops[0].slot)
		if c.Paused {
			minor = rt.NewestMinor()
		}
		block(judge(before, TemplateKey{}, minor, fmt.Sprintf(", which stays while %s waits,", c.Name)))
	default:
		v.urgent = v.urgent || d.outlived(c, 1)
	}
}

// outlived reports whether the hop into a slot removes an API that c uses until
// its change is made. The change then goes first, whatever its stage.
func (d *decision) outlived(c *component, slot int) bool {
	before, _ := d.predecessor(c)
	return d.route.RaisesMinor() && before != nil && before != c && len(before.unserved(d.route.MinorAt(slot))) > 0
}

// timeline lists c's renders, each with the slot that it is first applied in.
func (d *decision) timeline(c *component, v *verdict) []stop {
	rt, moves := d.route, d.route.Moves[c.Name]
	switch {
	case !v.parked || len(rt.Stops) < 2:
		return append([]stop{{c, 0}}, c.ahead...)
	case len(c.ahead) > 0:
		return c.ahead
	case len(moves) > 0:
		return []stop{{c, moves[len(moves)-1].Slot}}
	}
	return []stop{{c, len(rt.Stops) - 1}}
}

// checkDriverAPIs judges what a driver applies to this cluster.
func (d *decision) checkDriverAPIs(key TemplateKey) {
	rt, run := d.route, d.filled[key].Run
	i := slices.IndexFunc(rt.Legs, func(l route.Leg) bool { return l.Subject == key.Subject && l.To == key.Version })
	if i < 0 || run.Context != "" && run.Context != d.cluster.Context {
		return
	}
	minor := rt.MinorAt(rt.Legs[i].Slot)
	if key.Subject == format.ControlPlane && key.Task == state.Drive {
		minor = max(minor, rt.MinorAt(rt.Legs[i].Slot+1)) // Its work goes on under the new API servers.
	}
	for _, f := range d.removedAPIs(key.Subject, unserved(asManifests(run.Objects), minor), key, minor, "") {
		rt.Block(f, rt.Target, key.Version)
	}
}

func (d *decision) removedAPIs(subject format.Subject, manifests []state.Manifest, origin TemplateKey, minor int, aside string) (all []format.Finding) {
	for i, m := range manifests {
		api := apiOf(m)
		removal, _ := preflight.Removed(api, minor)
		f := format.Finding{Subject: subject, Reason: format.RemovedAPI,
			Message: fmt.Sprintf("%s%s uses %s, which %s no longer serves", m.Ref, aside, api.Version, d.route.ReleaseName(removal.Minor)),
			Remedy:  "take it out of the manifests", Items: fmt.Sprint(m.Ref, api, aside)}
		if removal.Successor != "" {
			f.Message += fmt.Sprintf("; %s replaces it", removal.Successor)
			f.Remedy = fmt.Sprintf("move it to %s, or ask for a version of the component that has done so", removal.Successor)
		}
		if origin == (TemplateKey{}) {
			f.Remedy = "let a version without it go ahead of the hop"
		}
		if i < mostAlike {
			f = placed(f, preflight.Declared(m.Ref, d.pins.declared[origin][api.Version]))
		}
		all = append(all, f)
	}
	return fewest(all)
}

// findDeclarations reads the files behind each render that may earn a RemovedAPI.
func (d *decision) findDeclarations(files func(TemplateKey) []preflight.File) {
	d.pins.declared = map[TemplateKey]map[string][]preflight.Declaration{}
	read := func(origin TemplateKey, manifests []state.Manifest) {
		if len(unserved(manifests, d.route.NewestMinor())) > 0 {
			d.pins.declared[origin] = preflight.Declarations(files(origin))
		}
	}
	for _, c := range d.components {
		read(originOf(c, c), c.unserved(d.route.NewestMinor()))
	}
	for _, key := range d.templates {
		read(key, asManifests(slices.Concat(d.filled[key].Objects, d.filled[key].Run.Objects)))
	}
}

func (c *component) unserved(minor int) []state.Manifest {
	if !slices.ContainsFunc(c.set.apis, func(api preflight.API) bool { _, gone := preflight.Removed(api, minor); return gone }) {
		return nil
	}
	return unserved(c.Manifests, minor)
}

// unserved returns the manifests whose APIs a Kubernetes minor no longer has.
func unserved(manifests []state.Manifest, minor int) (all []state.Manifest) {
	for _, m := range manifests {
		if _, gone := preflight.Removed(apiOf(m), minor); gone {
			all = append(all, m)
		}
	}
	return all
}

func asManifests(objects []*unstructured.Unstructured) (all []state.Manifest) {
	for _, body := range objects {
		all = append(all, state.Manifest{Ref: state.Ref{Kind: body.GetKind(), Namespace: body.GetNamespace(), Name: body.GetName()}, Body: body})
	}
	return all
}
