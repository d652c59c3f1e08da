package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/ledger"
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

// choose picks the steps to start now. One that has failed is rehearsed first:
// if it would fail the same way, the try costs the cluster no write.
func (p *pass) choose() (starts, rehearsals []planner.Step) {
	for _, step := range p.plan.Steps {
		key, wait := attemptAt(step.Step), p.backoffs[step.Subject]
		switch {
		case !step.Ready() || step.Action == state.Upgrade || p.running[step.Subject] != nil || p.tried[key] || p.superseded:
		case !step.Retry || p.promised[key]:
			starts = append(starts, step)
		case wait.inputs != step.Inputs || time.Now().After(wait.until):
			rehearsals = append(rehearsals, step)
		}
	}
	return starts, rehearsals
}

// fresh reports whether the last look is good enough to start these steps on.
func (p *pass) fresh(steps []planner.Step) bool {
	unknownKind := func(m state.Manifest) bool { _, served := p.survey.Seen.Namespaced[m.GroupKind()]; return !served }
	return time.Now().Before(p.freshUntil) &&
		(!p.worked || !slices.ContainsFunc(steps, func(s planner.Step) bool { return slices.ContainsFunc(s.Put, unknownKind) }))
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

// slow reports whether some step has been running for a while.
func (p *pass) slow(while time.Duration) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.running)), func(a *activity) bool { return time.Since(a.began) >= while })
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

// collect takes in an activity that has ended.
func (p *pass) collect(a *activity) {
	subject, key, failure := a.step.Subject, attemptAt(a.step), a.result.Failure
	delete(p.running, subject)
	seen := &p.survey.Seen
	if a.rehearsal {
		if failure == nil || !ledger.Repeats(seen.Journal.Failures[subject], *failure) {
			p.promised[key] = a.err == nil
		} else {
			p.tried[key] = true
			p.backOff(a.step)
		}
		return
	}

	if p.worked = true; a.step.Work != nil {
		p.stale = true // Only the cluster can say what a driver has done.
	} else {
		p.survey.Wanted.Learn(seen, a.step, a.result)
	}
	switch {
	case a.err != nil:
		p.stale = true
		delete(p.tried, key)
	case failure != nil:
		p.backOff(a.step)
		fallthrough
	default:
		p.ended = append(p.ended, a)
	}
}

// collectRest takes in the activities that have ended meanwhile, so that one look serves them all.
func (p *pass) collectRest() {
	for {
		select {
		case a := <-p.results:
			p.collect(a)
		default:
			return
		}
	}
}

func (p *pass) backOff(step state.Step) {
	const shortest, longest = 5 * time.Second, 5 * time.Minute
	pause := shortest
	if old := p.backoffs[step.Subject]; old.inputs == step.Inputs {
		pause = min(2*old.pause, longest)
	}
	p.backoffs[step.Subject] = backoff{step.Inputs, pause, time.Now().Add(pause)}
}
