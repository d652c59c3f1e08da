package worker

import (
	"context"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An activity is a step, or the rehearsal of one, running beside its pass.
type activity struct {
	step      state.Step
	rehearsal bool
	began     time.Time
	cancel    context.CancelFunc

	result state.Result
	err    error
}

func (p *pass) start(ctx context.Context, step state.Step) {
	p.tried[attemptAt(step)] = true
	delete(p.promised, attemptAt(step))
	label, conn := format.Move(step.Subject, step.From, step.To.Version), p.conn
	p.launch(ctx, &activity{step: step}, func(ctx context.Context, a *activity) {
		step.Replaceable = func() bool { return p.Git.Fetch(ctx) == nil }
		a.result, a.err = conn.Do(ctx, step, func(doing string) { p.say(step.Subject, format.Working, label+": "+doing) })
		p.say(step.Subject, format.Idle, "")
	})
}

func (p *pass) rehearse(ctx context.Context, step state.Step) {
	conn := p.conn
	p.launch(ctx, &activity{step: step, rehearsal: true}, func(ctx context.Context, a *activity) {
		a.result.Failure, a.err = conn.Rehearse(ctx, step), ctx.Err()
	})
}

func (p *pass) launch(ctx context.Context, a *activity, do func(context.Context, *activity)) {
	ctx, a.cancel = context.WithCancel(ctx)
	a.began = time.Now()
	p.running[a.step.Subject] = a
	go func() {
		defer a.cancel()
		do(ctx, a)
		p.results <- a
	}()
}

func (p *pass) interrupt(which func(*activity) bool) {
	for _, a := range p.running {
		if which(a) {
			a.cancel()
		}
	}
}

// outrun picks the steps that are no longer ours, or that a newer one replaces.
func (p *pass) outrun(journal state.Journal) func(*activity) bool {
	return func(a *activity) bool {
		if a.rehearsal {
			return false
		}
		i := slices.IndexFunc(p.plan.Steps, func(s planner.Step) bool { return s.Subject == a.step.Subject })
		switch {
		case journal.InHand[a.step.Subject].By != p.Identity:
			return true
		case a.step.Work != nil:
			return !slices.ContainsFunc(p.plan.Kubernetes.Tasks, func(t planner.Task) bool { return t.Inputs == a.step.Inputs })
		case i < 0:
			return a.step.Action == state.Await
		}
		next := p.plan.Steps[i]
		return next.Ready() && (next.Inputs != a.step.Inputs || a.step.Action == state.Await && next.Action != state.Await)
	}
}
