package planner

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/source/format"
)

// checkAPIs judges each manifest under the newest Kubernetes that it would run under.
func (d *decision) checkAPIs() {
	j := d.journey
	if j.horizon() < 0 {
		if len(d.components) > 0 {
			d.uncheck(format.RemovedAPI)
		}
		return
	}
	for _, c := range d.components {
		switch {
		case c.Observe != nil && j.climbs(), c.failure == nil && slices.Contains(d.incomplete, c.Name):
			d.uncheck(format.RemovedAPI)
		case c.Observe == nil && c.failure == nil:
			d.checkAPIsOf(c, d.verdicts[c.subject])
		}
	}
	for _, key := range d.errands {
		d.checkDriverAPIs(key)
	}
}

func (d *decision) checkAPIsOf(c *component, v *verdict) {
	j := d.journey
	type use struct {
		state.Ref
		api preflight.API
	}
	told := map[use]bool{}
	judge := func(render *component, origin ErrandKey, minor int, aside string) []format.Finding {
		manifests := slices.DeleteFunc(render.unserved(minor), func(m state.Manifest) bool { return told[use{m.Ref, apiOf(m)}] })
		for _, m := range manifests {
			told[use{m.Ref, apiOf(m)}] = true
		}
		return d.removedAPIs(v.subject, manifests, origin, minor, aside)
	}
	block := func(findings []format.Finding) {
		for _, f := range findings {
			j.block(f, j.target, c.Version)
		}
	}

	stops := d.timeline(c, v)
	if now := j.minorAt(0); stops[0].slot == 0 {
		switch step := v.step; {
		case step != nil && (step.Action == state.Apply || step.Action == state.Repair && len(unserved(step.Put, now)) > 0):
			for _, f := range judge(c, originOf(c, c), now, "") {
				d.refuse(v, f)
			}
		case !j.climbs():
			// Its objects run on, and a blocker would hold up all that comes after it.
			d.warn(judge(c, originOf(c, c), now, "")...)
		}
	}
	for i, s := range stops {
		minor, aside := max(j.minorAt(s.slot), j.horizon()), ""
		if i+1 < len(stops) {
			until := stops[i+1].slot
			if j.tracks(c.Name) || s.usesKubernetes {
				until-- // The hop itself replaces it.
			}
			minor = max(j.minorAt(s.slot), j.minorAt(until))
		} else if j.back {
			minor = j.minorAt(s.slot)
		}
		if s.Version != c.Version {
			aside = fmt.Sprintf(" of %s %s", c.Name, s.Version)
		}
		if j.climbs() || s.slot > 0 {
			block(judge(s.component, originOf(c, s.component), minor, aside))
		}
	}

	before, known := d.before(c)
	switch {
	case !j.climbs() || before == c:
	case !known:
		d.uncheck(format.RemovedAPI)
	case before == nil:
	case v.parked || c.Paused:
		minor := j.minorAt(stops[0].slot)
		if c.Paused {
			minor = j.horizon()
		}
		block(judge(before, ErrandKey{}, minor, fmt.Sprintf(", which stays while %s waits,", c.Name)))
	default:
		v.urgent = v.urgent || d.outlived(c, 1)
	}
}

// outlived reports whether the hop into a slot removes an API that c uses until
// its change is made. The change then goes first, whatever its stage.
func (d *decision) outlived(c *component, slot int) bool {
	before, _ := d.before(c)
	return d.journey.climbs() && before != nil && before != c && len(before.unserved(d.journey.minorAt(slot))) > 0
}

// timeline lists c's renders, each with the slot that it is first applied in.
func (d *decision) timeline(c *component, v *verdict) []stop {
	j, moves := d.journey, d.journey.addons[c.Name]
	switch {
	case !v.parked || len(j.stops) < 2:
		return append([]stop{{c, 0}}, c.ahead...)
	case len(c.ahead) > 0:
		return c.ahead
	case len(moves) > 0:
		return []stop{{c, moves[len(moves)-1].Slot}}
	}
	return []stop{{c, len(j.stops) - 1}}
}

// checkDriverAPIs judges what a driver applies to this cluster.
func (d *decision) checkDriverAPIs(key ErrandKey) {
	j, run := d.journey, d.trials[key].Run
	i := slices.IndexFunc(j.legs, func(l leg) bool { return l.subject == key.Subject && l.To == key.Version })
	if i < 0 || run.Context != "" && run.Context != d.cluster.Context {
		return
	}
	minor := j.minorAt(j.legs[i].Slot)
	if key.Subject == format.ControlPlane && key.Task == state.Drive {
		minor = max(minor, j.minorAt(j.legs[i].Slot+1)) // Its work goes on under the new API servers.
	}
	for _, f := range d.removedAPIs(key.Subject, unserved(asManifests(run.Objects), minor), key, minor, "") {
		j.block(f, j.target, key.Version)
	}
}

func (d *decision) removedAPIs(subject format.Subject, manifests []state.Manifest, origin ErrandKey, minor int, aside string) (all []format.Finding) {
	for i, m := range manifests {
		api := apiOf(m)
		removal, _ := preflight.Removed(api, minor)
		f := format.Finding{Subject: subject, Reason: format.RemovedAPI,
			Message: fmt.Sprintf("%s%s uses %s, which %s no longer serves", m.Ref, aside, api.Version, d.journey.release(removal.Minor)),
			Remedy:  "take it out of the manifests", Items: fmt.Sprint(m.Ref, api, aside)}
		if removal.Successor != "" {
			f.Message += fmt.Sprintf("; %s replaces it", removal.Successor)
			f.Remedy = fmt.Sprintf("move it to %s, or ask for a version of the component that has done so", removal.Successor)
		}
		if origin == (ErrandKey{}) {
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
func (d *decision) findDeclarations(files func(ErrandKey) []preflight.File) {
	d.pins.declared = map[ErrandKey]map[string][]preflight.Declaration{}
	read := func(origin ErrandKey, manifests []state.Manifest) {
		if len(unserved(manifests, d.journey.horizon())) > 0 {
			d.pins.declared[origin] = preflight.Declarations(files(origin))
		}
	}
	for _, c := range d.components {
		read(originOf(c, c), c.unserved(d.journey.horizon()))
	}
	for _, key := range d.errands {
		read(key, asManifests(slices.Concat(d.trials[key].Objects, d.trials[key].Run.Objects)))
	}
}

func apiOf(m state.Manifest) preflight.API {
	return preflight.API{Version: m.Body.GetAPIVersion(), Kind: m.Kind}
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

// minorAt is the newest Kubernetes minor in a slot, or -1 if none is known. A
// cluster that has never been seen is taken to run what Git asks for.
func (j *journey) minorAt(slot int) int {
	servers := j.seen.APIServers
	switch {
	case len(servers) == 0:
		return j.cluster.Kubernetes.Version.Minor()
	case slot <= 0 || slot >= len(j.stops):
		return servers[len(servers)-1].Minor()
	}
	return j.stops[slot].Minor()
}

// horizon is the newest minor of the whole way, even one that a missing release bars.
func (j *journey) horizon() int { return max(j.minorAt(0), j.target.Minor()) }

// release names a Kubernetes minor as the cluster's people know it.
func (j *journey) release(minor int) string {
	name := fmt.Sprintf("Kubernetes 1.%d", minor)
	if j.cluster.Kubernetes.Distribution == format.OpenShift {
		return fmt.Sprintf("OpenShift %s (%s)", j.minorName(minor), name)
	}
	return name
}
