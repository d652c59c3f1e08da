package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/ledger"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	// announceAfter is how long a step may take before its start is committed.
	announceAfter = 3 * time.Second
	// mostRaces is how often in a row another writer may get to the journal first.
	mostRaces = 20
)

var errContended = format.Finding{
	Subject: format.WholeCluster, Reason: format.ApplyFailed,
	Message: "every write to Secret " + state.Namespace + "/journal meets a conflict",
	Remedy:  "stop whatever else writes to that Secret; if upkeep did not make it, delete it",
}

// draft opens the journal with the steps that have ended, and the starts of
// those that have run for longer than patience.
func (p *pass) draft(patience time.Duration) *ledger.Draft {
	// Only the Lease's holder can say that Git is back for it.
	draft := ledger.Open(p.survey.Seen.Journal, p.pushed, p.locked || p.Git.Unavailable(), time.Now())
	draft.Cluster, draft.Commit = p.name, p.snapshot.Commit()
	for _, a := range p.ended {
		draft.End(a.step, a.result, p.Identity)
	}
	for _, subject := range slices.Sorted(maps.Keys(p.running)) {
		if a := p.running[subject]; !a.rehearsal && time.Since(a.began) >= patience && draft.InHand[subject].By == p.Identity {
			draft.Announce(a.step)
		}
	}
	return draft
}

// enter adds to a draft what the plan has found, and the work that is to start.
// It returns that with its deadlines, and whether a task was refused instead.
func (p *pass) enter(ctx context.Context, draft *ledger.Draft, w work) (begun []state.Step, refused bool, _ error) {
	if !p.locked {
		draft.Sight(p.cluster, p.plan, p.survey.Seen, p.recorded, p.survey.Request)
		draft.Track(p.plan, p.request)
	}
	if !p.locked && !p.superseded {
		draft.Note(p.plan, p.survey.Seen, func(s format.Subject) bool { return p.running[s] != nil }, p.survey.Request)
	}
	for _, step := range w.steps {
		begun = append(begun, draft.Begin(step, p.Identity, p.survey.Request(step.Subject)))
	}
	tasks, refused, err := p.equip(ctx, draft, w.tasks)
	return append(begun, tasks...), refused, err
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

// write stores the draft, if it has changed. Only a pass that has lost the Lease
// writes without it, and then nothing but the ends of its own steps.
func (p *pass) write(ctx context.Context, draft *ledger.Draft) (err error) {
	if draft.Changed && !p.locked {
		waited, err := p.lock(ctx, format.WholeCluster)
		if err != nil {
			return err
		}
		if waited {
			return clusters.ErrChanged // The decision has gone stale meanwhile.
		}
	}
	if draft.Changed {
		if draft.Journal, err = p.conn.Record(ctx, draft.Journal); err != nil {
			return err
		}
	}
	p.survey.Seen.Journal, p.ended = draft.Journal, nil
	for _, e := range draft.News {
		p.tell(format.Progress{Cluster: p.name, Subject: e.Subject, Kind: format.Happened, Event: e})
	}
	return nil
}

// lock takes the Lease, and reports whether it had to wait for another holder.
func (p *pass) lock(ctx context.Context, subject format.Subject) (waited bool, err error) {
	err = p.conn.Lock(ctx, func(holder string) {
		waited = true
		p.say(subject, format.Working, "waiting for the Lease, which "+holder+" holds")
	})
	if waited {
		p.say(subject, format.Idle, "")
	}
	return waited, err
}

// unwritten deals with a write that has failed, and reports whether to take another turn at once.
func (p *pass) unwritten(ctx context.Context, err error) (again bool, _ error) {
	p.stale = true
	switch {
	case errors.Is(err, clusters.ErrLocked):
		p.locked = true
	case !errors.Is(err, clusters.ErrChanged):
		return p.unjam(ctx), err
	case p.races == mostRaces:
		return false, errContended
	default:
		p.races++
	}
	return true, nil
}

// unjam makes, ahead of their steps, the changes to webhooks that may be what
// refuses the journal. It reports whether there were any.
func (p *pass) unjam(ctx context.Context) (tried bool) {
	if p.unjammed {
		return false
	}
	p.unjammed = true
	for _, step := range p.plan.Steps {
		changes := slices.ContainsFunc(step.Delete, state.Ref.Admits) || slices.ContainsFunc(step.Put, func(m state.Manifest) bool { return m.Admits() })
		if changes && step.Wait == "" && !step.Blocked {
			p.say(step.Subject, format.Notice, "the journal cannot be written, so the admission changes of "+step.Subject.Short()+" go first")
			if err := p.conn.Unjam(ctx, step.Step); err != nil {
				p.say(step.Subject, format.Warning, err.Error())
			}
			tried = true
		}
	}
	return tried
}
