package review

import (
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Step reads "upgrade", "web 1.2 -> 1.3", "after db".
type Step struct {
	Verb, Move, Condition string
	// Tone is the condition's.
	Tone Tone
}

// Visible leaves out the steps that change no object.
func Visible(p plan.Plan) []plan.Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s plan.Step) bool { return !s.Moves() && s.Action != state.Repair })
}

func steps(p plan.Plan) (all []Step) {
	visible := Visible(p)
	for n, step := range visible {
		text, tone := condition(step, visible[:n], p)
		all = append(all, Step{verb(step), format.Move(step.Subject, step.From, step.To.Version), text, tone})
	}
	return all
}

func verb(step plan.Step) string {
	switch {
	case step.Action == state.Remove:
		return "remove"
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
func condition(step plan.Step, earlier []plan.Step, p plan.Plan) (string, Tone) {
	switch {
	case step.Blocked:
		return "blocked", Bad
	case step.Driver != "" && step.Wait == format.Soaking:
		return "after the soak, at " + When(p.Next.At), Uneasy
	case step.Driver != "" && step.Wait != "" && step.Driver != format.External:
		return p.Kubernetes.Message, Uneasy
	case step.Driver != "":
		return string(step.Driver), Quiet
	case step.Wait != "":
		return p.Components[step.Subject.Short()].Message, Uneasy
	case slices.ContainsFunc(earlier, func(s plan.Step) bool { return s.Driver != "" }):
		return "", Quiet // Its place in the list says it all.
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
		return "", Quiet
	}
	return "after " + format.List(names), Quiet
}

// When gives a time in the reader's zone, or a dash.
func When(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}
