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
				as(plain, format.Move(step.Subject, step.From, step.To.Version)), condition(step, steps[:n], f.Plan)})
		}
		table(w, "  ", nil, rows)
		for _, name := range slices.Sorted(maps.Keys(f.Plan.Components)) {
			hasStep := slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Subject.Short() == name })
			if c := f.Plan.Components[name]; c.Phase == format.PhaseWaiting && !hasStep {
				w.say("  ", as(uneasy, name+" "+c.Message))
			}
		}
		for _, note := range f.Plan.Kubernetes.Notes {
			w.say("  ", as(faint, note))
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
	case step.Inventory.Healthy == nil && step.From.IsZero() && step.Action != state.Upgrade:
		return "install"
	case step.Driver == format.External || step.Wait == format.WaitingForExternal && step.Action == state.Upgrade:
		return "wait for"
	case step.Action == state.Upgrade && !step.From.Reaches(step.To.Version, false):
		return "upgrade"
	case step.To.Version.Less(step.From) || step.Action == state.Upgrade:
		return "go back"
	case step.From.Less(step.To.Version):
		return "upgrade"
	}
	return "update"
}

// condition names the steps that come directly before, or else the wait.
func condition(step plan.Step, earlier []plan.Step, p plan.Plan) string {
	switch {
	case step.Blocked:
		return bad.Render("blocked")
	case step.Driver != "" && step.Wait == format.Soaking:
		return as(uneasy, "after the soak, at "+when(p.Next.At))
	case step.Driver != "" && step.Wait != "" && step.Driver != format.External:
		return as(uneasy, p.Kubernetes.Message)
	case step.Driver != "":
		return as(faint, string(step.Driver))
	case step.Wait != "":
		return as(uneasy, p.Components[step.Subject.Short()].Message)
	case slices.ContainsFunc(earlier, func(s plan.Step) bool { return s.Driver != "" }):
		return "" // Its place in the list says it all.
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
