package planner

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// contested reports whether a manifest is one of several that render an object
// differently. A rollback's manifest, which Git no longer has, is not.
func (w *Wanted) contested(m state.Manifest) bool {
	claims := w.claims[m.Ref]
	return slices.ContainsFunc(claims, func(c claim) bool { return c.manifest.Digest != m.Digest }) &&
		slices.ContainsFunc(claims, func(c claim) bool { return c.manifest.Digest == m.Digest })
}

// arbitrate returns the manifest to use for a contested object, and a component
// that disagrees with it, unless a reviewer has chosen that one's.
func (d *decision) arbitrate(name string, m state.Manifest) (_ state.Manifest, rival string) {
	claims := d.claims[m.Ref]
	rival = claims[slices.IndexFunc(claims, func(c claim) bool { return c.manifest.Digest != m.Digest })].component
	for _, c := range claims {
		finding := format.Finding{Subject: format.ComponentSubject(c.component), Reason: format.Conflict}
		if _, ok := d.acceptance(finding, d.byName[c.component].Version); ok {
			if c.component != name {
				return *c.manifest, ""
			}
			return *c.manifest, rival // still a finding, for the audit trail
		}
	}
	return m, rival
}

// othersToReveal reports whether a manifest that won a conflict may have stand-ins, for
// which only another component has the values.
func (d *decision) othersToReveal(name string, m state.Manifest) bool {
	claims := d.claims[m.Ref]
	return !slices.ContainsFunc(claims, func(c claim) bool { return c.component == name && c.manifest.Digest == m.Digest }) &&
		slices.ContainsFunc(claims, func(c claim) bool { return c.manifest.Body == m.Body && d.byName[c.component].Reveal != nil })
}

// conflicts are the blockers that a step earns for the objects which others lay claim to.
func (d *decision) conflicts(step *Step, x *diff) (all []format.Finding) {
	name := step.Component.Name
	for _, rival := range sortedKeys(x.disputed) {
		objects := format.List(state.Names(x.disputed[rival]))
		message := fmt.Sprintf("%s and %s both render %s, differently", name, rival, objects)
		if rival == name {
			message = fmt.Sprintf("%s renders %s twice, differently", name, objects)
		}
		all = append(all, format.Finding{Subject: step.Subject, Reason: format.Conflict, Message: message,
			Remedy: "render it in one place or make the two the same; or, to let this one win, " + d.toAccept(format.Conflict, step)})
	}
	for _, owner := range sortedKeys(x.foreign) {
		all = append(all, format.Finding{Subject: step.Subject, Reason: format.Conflict,
			Message: fmt.Sprintf("%s owns %s", owner, format.List(state.Names(x.foreign[owner]))),
			Remedy:  "use observe to leave it to that tool; or stop that tool managing it and " + d.toAccept(format.Conflict, step)})
	}
	return all
}
