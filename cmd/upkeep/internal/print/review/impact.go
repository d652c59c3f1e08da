package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// mostNames is how many objects a line names before it counts the rest.
const mostNames = 20

// harms are the effects for which objects are named.
var harms = []struct {
	effect      plan.Effect
	label, deed string
	tone        Tone
}{
	{plan.Deleted, "Deleted", "objects are deleted", Bad},
	{plan.Replaced, "Deleted and created again", "objects are replaced", Bad},
	{plan.Refused, "Refused, as an immutable field changes", "changes are refused", Bad},
	{plan.Released, "Let go, and left in the cluster", "objects are let go", Uneasy},
}

// impact answers "will this destroy my cluster?".
func impact(f reconcile.Forecast) (lines []Line) {
	if idle(f) {
		return nil
	}
	by := map[plan.Effect][]plan.Change{}
	for _, c := range f.Impact.Changes {
		by[c.Effect] = append(by[c.Effect], c)
	}
	if text := inPlace(by, len(f.Impact.Unknown) == 0); text != "" {
		lines = append(lines, Line{"Changes", text, Plain})
	}
	for _, harm := range harms {
		if changes := by[harm.effect]; changes != nil {
			lines = append(lines, Line{harm.label, named(changes), harm.tone})
		}
	}
	for _, d := range f.Impact.Drains {
		lines = append(lines, Line{"Drained", drained(d), Uneasy})
	}
	if unknown := f.Impact.Unknown; len(unknown) > 0 {
		lines = append(lines, Line{"Unknown", "what changes in " + format.List(unknown) + ", since it is not known what runs now", Uneasy})
	}
	if !disruptive(f) {
		lines = append(lines, harmless(uncertain(f)))
	}
	return lines
}

// Impact is the answer for all the clusters together. It holds no text from
// outside, and is empty if nothing is to happen.
func (r Review) Impact() Line {
	if r.count(idle) == len(r.Forecasts) {
		return Line{}
	}
	if r.count(disruptive) == 0 {
		return harmless(r.count(uncertain) > 0)
	}
	var parts []string
	add := func(deed string, is func(reconcile.Forecast) bool) {
		if n := r.count(is); n > 0 {
			parts = append(parts, deed+" in "+format.Count(n, "cluster"))
		}
	}
	for _, harm := range harms {
		add(harm.deed, func(f reconcile.Forecast) bool { return has(f, harm.effect) })
	}
	add("nodes are drained", func(f reconcile.Forecast) bool { return len(f.Impact.Drains) > 0 })
	add("some changes are unknown", uncertain)
	text := strings.Join(parts, "; ")
	return Line{Text: strings.ToUpper(text[:1]) + text[1:] + ".", Tone: Uneasy}
}

func harmless(uncertain bool) Line {
	if uncertain {
		return Line{Text: "As far as is known, nothing is deleted, replaced or drained.", Tone: Plain}
	}
	return Line{Text: "Nothing is deleted, replaced or drained.", Tone: Good}
}

func idle(f reconcile.Forecast) bool {
	return len(f.Plan.Steps)+len(f.Impact.Changes)+len(f.Impact.Unknown)+len(f.Impact.Drains) == 0
}

func disruptive(f reconcile.Forecast) bool {
	return len(f.Impact.Drains) > 0 || has(f, plan.Deleted, plan.Replaced, plan.Refused)
}

// uncertain is also true when a blocker may hide what would follow it.
func uncertain(f reconcile.Forecast) bool {
	return len(f.Impact.Unknown) > 0 || slices.ContainsFunc(slices.Concat(f.Plan.Blockers, f.Inherited), func(b format.Finding) bool {
		_, ofComponent := b.Subject.Component()
		return b.Reason.Phase() != format.PhaseBlocked || !ofComponent
	})
}

func has(f reconcile.Forecast, effects ...plan.Effect) bool {
	return slices.ContainsFunc(f.Impact.Changes, func(c plan.Change) bool { return slices.Contains(effects, c.Effect) })
}

func inPlace(by map[plan.Effect][]plan.Change, known bool) string {
	created, updated := len(by[plan.Created]), len(by[plan.Updated])+len(by[plan.Rolled])
	switch {
	case updated == 0 && created == 0:
		return ""
	case updated == 0:
		return format.Count(created, "object") + " created"
	}
	text := format.Count(updated, "object") + " updated in place"
	if created > 0 {
		text = fmt.Sprintf("%s created, %d updated in place", format.Count(created, "object"), updated)
	}
	if rolled := by[plan.Rolled]; rolled != nil {
		return text + "; pods roll in " + named(rolled)
	}
	if known && by[plan.Replaced] == nil && !slices.ContainsFunc(by[plan.Updated], func(c plan.Change) bool { return c.Before == nil }) {
		return text + "; no pods roll"
	}
	return text
}

// named lists objects, first those whose loss no manifest can undo.
func named(changes []plan.Change) string {
	var precious, others []string
	for _, c := range changes {
		name := c.String()
		if len(c.Fields) > 0 {
			name += " (" + strings.Join(c.Fields, ", ") + ")"
		}
		if c.HoldsData() {
			precious = append(precious, name)
		} else {
			others = append(others, name)
		}
	}
	names := append(precious, others...)
	if len(names) > mostNames {
		return fmt.Sprintf("%s and %d more, which --diff names", strings.Join(names[:mostNames], ", "), len(names)-mostNames)
	}
	return strings.Join(names, ", ")
}

func drained(d plan.Drain) string {
	text := "each node of " + string(d.Subject)
	if len(d.Nodes) > 0 {
		text += " (" + format.List(d.Nodes) + ")"
	}
	switch d.Times {
	case 1:
		text += " once"
	case 2:
		text += " twice"
	default:
		text += fmt.Sprintf(" %d times", d.Times)
	}
	switch {
	case !d.Driver.ByNode():
		return text + ", or replaced, as its provider sees fit"
	case d.AtOnce != "":
		return text + ", " + d.AtOnce + " at a time"
	}
	return text
}
