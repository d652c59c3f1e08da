package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/ledger"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// chooseTasks picks the tasks of rollouts to start now.
func (p *pass) chooseTasks() []planner.Task {
	return slices.DeleteFunc(slices.Clone(p.plan.Kubernetes.Tasks), func(t planner.Task) bool {
		wait := p.backoffs[t.Subject]
		return !t.Ready() || p.running[t.Subject] != nil || p.tried[attemptAt(t.Step.Step)] ||
			t.Retry && wait.inputs == t.Inputs && time.Now().Before(wait.until)
	})
}

// equip fills in what the tasks run, and puts them in hand. One that cannot be
// filled in, or may not run, fails there and then.
func (p *pass) equip(ctx context.Context, draft *ledger.Draft, tasks []planner.Task) (begun []state.Step, refused bool, _ error) {
	for _, task := range tasks {
		step, refusal := task.Step.Step, (*format.Finding)(nil)
		if draft.InHand[task.Subject].Inputs != task.Inputs { // else the journal has it all
			var err error
			if step, refusal, err = p.Surveyor.Equip(ctx, p.survey, task, p.Allowed); err != nil {
				return nil, false, err
			}
		}
		if step = draft.BeginTask(step, p.Identity); refusal == nil {
			begun = append(begun, step)
			continue
		}
		finding := format.Finding{Reason: format.DriverFailed, Message: refusal.Message, Remedy: refusal.Remedy}
		draft.End(step, state.Result{Failure: &state.Failure{Finding: finding}}, p.Identity)
		refused = true
	}
	return begun, refused, nil
}

// errMidHop means that the control plane was away in its hop for the whole pass.
var errMidHop = errors.New("the control plane is being upgraded")

// ridesOut reports whether an error is only that of a control plane in mid-hop,
// which goes away and answers oddly on its return, for as long as its driver may take.
func (p *pass) ridesOut(err error) (rides bool) {
	finding, ok := errors.AsType[format.Finding](err)
	if !ok || finding.Reason != format.Unreachable && finding.Reason != format.ApplyFailed {
		return false
	}
	if p.lostAt.IsZero() {
		p.lostAt = time.Now()
		defer func() {
			if rides {
				p.say(format.ControlPlane, format.Notice, "the control plane is away in its upgrade; waiting for it")
			}
		}()
	}
	masters := p.cluster.ControlPlane
	if p.survey != nil {
		r, open := p.survey.Seen.Journal.Rollouts[format.ControlPlane]
		return open && !r.Failed && time.Since(p.lostAt) < r.Pool.Timeout
	}
	// Without the journal, Git's word has to do. The timeout may be for each of several nodes.
	const mostTurns = 6
	recorded, _ := p.Git.Tip().Status(p.name)
	return time.Since(p.lostAt) < masters.Timeout && slices.ContainsFunc(recorded.History, func(o format.Outcome) bool {
		return o.Subject == format.ControlPlane && o.Result == format.Started && time.Since(o.Started) < mostTurns*masters.Timeout
	})
}
