package review

import (
	"fmt"
	"slices"
	"strings"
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

func steps(p plan.Plan) (all []Step) {
	firstWith := map[string]int{}
	for n, step := range p.Steps {
		text, tone := order(step, p.Steps[:n], p), Quiet
		switch why := wait(step, p); {
		case step.Blocked:
			text, tone = "blocked", Bad
		case why != "" && firstWith[why] == 0:
			text, tone, firstWith[why] = why, Uneasy, n+1
		case why != "":
			text, tone = join(fmt.Sprintf("waits like step %d", firstWith[why]), text), Uneasy
		}
		if len(step.Accepted) > 0 {
			text, tone = join(text, accepted(step.Accepted)), max(tone, Uneasy)
		}
		all = append(all, Step{verb(step), format.Move(step.Subject, step.From, step.To), text, tone})
	}
	return all
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// accepted says what would hold the step, but for a reviewer.
func accepted(all []format.Acceptance) string {
	var items []string
	for _, a := range all {
		item := string(a.Reason)
		if a.Why != "" {
			item += " (" + a.Why + ")"
		}
		items = append(items, item)
	}
	return "accepted despite " + format.List(items)
}

func verb(step plan.Step) string {
	switch {
	case step.Action == state.Remove:
		return "remove"
	case step.Action == state.Repair:
		return "put back"
	case step.Action == state.Rollback:
		return "roll back"
	case step.Installs:
		return "install"
	case step.Driver == format.External || step.Wait == format.WaitingForExternal && step.Action == state.Upgrade:
		return "wait for"
	case step.Action == state.Upgrade && (step.Driver == "" || !step.From.Reaches(step.To, false)): // An add-on's command only goes forward.
		return "upgrade"
	case step.To.Less(step.From) || step.Action == state.Upgrade:
		return "go back"
	case step.From.Less(step.To):
		return "upgrade"
	}
	return "update"
}

// wait says what holds a step back, other steps aside, and until when.
func wait(step plan.Step, p plan.Plan) string {
	switch {
	case step.Wait == "", step.Driver == format.External:
		return ""
	case step.Why != "":
		return step.Why
	case step.Driver != "":
		return strings.TrimPrefix(p.Kubernetes.Message, string(step.Subject)+" ")
	}
	return p.Components[step.Subject.Short()].Message
}

// order names a step's driver, or else the steps that come directly before.
func order(step plan.Step, earlier []plan.Step, p plan.Plan) string {
	if step.Driver != "" || slices.ContainsFunc(earlier, func(s plan.Step) bool { return s.Driver != "" }) {
		return string(step.Driver) // Its place in the list says the rest.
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
	return "after " + format.List(names)
}

// When gives a time in the reader's zone, or a dash.
func When(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}
