package print

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Plans prints each cluster's steps in order, and what stands in their way.
func Plans(out io.Writer, forecasts []reconcile.Forecast) {
	w := styled(out)
	var unchecked []string
	for i, f := range forecasts {
		if i > 0 {
			fmt.Fprintln(w)
		}
		steps := visible(f.Plan)
		fmt.Fprintf(w, "%s: %s\n", as(strong, f.Name), verdict(f.Plan, len(steps)))
		var rows [][]string
		for n, step := range steps {
			rows = append(rows, []string{faint.Render(fmt.Sprintf("%d.", n+1)), verb(step),
				as(plain, format.Move(step.Subject, step.From, step.To.Version)), condition(step, f.Plan)})
		}
		table(w, "  ", nil, rows)
		for _, name := range slices.Sorted(maps.Keys(f.Plan.Components)) {
			hasStep := slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Subject.Short() == name })
			if c := f.Plan.Components[name]; c.Phase == format.PhaseWaiting && !hasStep {
				w.say("  ", as(uneasy, name+" "+c.Message))
			}
		}
		findings(w, "  ", bad, f.Plan.Blockers)
		findings(w, "  ", uneasy, f.Plan.Warnings)
		if len(f.Plan.Failures) > 0 {
			fmt.Fprintln(w, "  The last pass reported:")
			findings(w, "    ", uneasy, f.Plan.Failures)
		}
		for _, reason := range f.Plan.Unchecked {
			unchecked = append(unchecked, string(reason))
		}
	}
	if len(unchecked) > 0 {
		slices.Sort(unchecked)
		fmt.Fprintln(w)
		w.say("", faint.Render("Not checked without the clusters (--live): "+strings.Join(slices.Compact(unchecked), ", ")))
	}
}

// visible leaves out the steps that change no object.
func visible(p plan.Plan) []plan.Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s plan.Step) bool { return !s.Moves() && s.Action != state.Repair })
}

func verdict(p plan.Plan, steps int) string {
	switch {
	case len(p.Blockers) > 0:
		return bad.Render(format.Count(len(p.Blockers), "blocker"))
	case steps > 0:
		return busy.Render(format.Count(steps, "step"))
	}
	return good.Render("nothing to do")
}

func verb(step plan.Step) string {
	switch {
	case step.Action == state.Remove:
		return uneasy.Render("remove")
	case step.Action == state.Repair:
		return "put back"
	case step.Action == state.Rollback:
		return "roll back"
	case step.Inventory.Healthy == nil:
		return "install"
	case step.To.Version.Less(step.From):
		return "go back"
	case step.From.Less(step.To.Version):
		return "upgrade"
	}
	return "update"
}

// condition names the steps that come directly before, or else the wait.
func condition(step plan.Step, p plan.Plan) string {
	if step.Blocked {
		return bad.Render("blocked")
	}
	if step.Wait != "" {
		return as(uneasy, p.Components[step.Subject.Short()].Message)
	}
	implied := map[format.Subject]bool{}
	for _, other := range p.Steps {
		if slices.Contains(step.After, other.Subject) {
			for _, earlier := range other.After {
				implied[earlier] = true
			}
		}
	}
	var names []string
	for _, subject := range step.After {
		if !implied[subject] {
			names = append(names, subject.Short())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return as(faint, "after "+format.List(names))
}
