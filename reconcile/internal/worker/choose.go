package worker

import (
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// work is what one turn starts.
type work struct {
	steps []planner.Step
	// rehearsals are steps that have failed. If a dry run fails the same way, the try costs the cluster no write.
	rehearsals []planner.Step
	// tasks are those of rollouts.
	tasks []planner.Task
}

// choose picks, of all that the plan allows, what is neither running nor backing off.
func (p *pass) choose() (w work) {
	free := func(step planner.Step) bool {
		return step.Ready() && p.running[step.Subject] == nil && !p.tried[attemptAt(step.Step)]
	}
	for _, step := range p.plan.Steps {
		switch {
		case !free(step) || step.Action == state.Upgrade || p.superseded:
		case !step.Retry || p.promised[attemptAt(step.Step)]:
			w.steps = append(w.steps, step)
		case !p.backingOff(step.Step):
			w.rehearsals = append(w.rehearsals, step)
		}
	}
	for _, task := range p.plan.Kubernetes.Tasks {
		if free(task.Step) && (!task.Retry || !p.backingOff(task.Step.Step)) {
			w.tasks = append(w.tasks, task)
		}
	}
	return w
}

// needsLook reports whether the last look is too old to start work on.
func (p *pass) needsLook(w work) bool {
	steps := slices.Concat(w.steps, w.rehearsals)
	if len(steps)+len(w.tasks) == 0 {
		return false
	}
	// A step that has ended since may have brought a kind, or changed what a node can bear.
	unknownKind := func(m state.Manifest) bool { _, served := p.survey.Seen.Namespaced[m.GroupKind()]; return !served }
	return !time.Now().Before(p.freshUntil) ||
		p.worked && (len(w.tasks) > 0 || slices.ContainsFunc(steps, func(s planner.Step) bool { return slices.ContainsFunc(s.Put, unknownKind) }))
}

// An attempt identifies a piece of work. A pass makes each once, so that it
// ends even when a controller undoes it.
type attempt struct {
	subject format.Subject
	action  state.Action
	inputs  string
	leaving int
}

func attemptAt(step state.Step) attempt {
	return attempt{step.Subject, step.Action, step.Inputs, len(step.Delete) + len(step.Forget)}
}

// A backoff spaces out the tries of a step that has failed.
type backoff struct {
	inputs string
	pause  time.Duration
	until  time.Time
}

func (p *pass) backOff(step state.Step) {
	const shortest, longest = 5 * time.Second, 5 * time.Minute
	pause := shortest
	if old := p.backoffs[step.Subject]; old.inputs == step.Inputs {
		pause = min(2*old.pause, longest)
	}
	p.backoffs[step.Subject] = backoff{step.Inputs, pause, time.Now().Add(pause)}
}

func (p *pass) backingOff(step state.Step) bool {
	b := p.backoffs[step.Subject]
	return b.inputs == step.Inputs && time.Now().Before(b.until)
}
