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
	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	// announceAfter is how long a step may take before its start is committed.
	announceAfter = 3 * time.Second
	// grace is how long a stopping pass may take to leave things tidy.
	grace = 8 * time.Second
	// mostStumbles is how often in a row a pass tries again to end its steps.
	mostStumbles = 5
	// mostRaces is how often in a row another writer may get to the journal first.
	mostRaces = 20
	// silence is how long a cluster must have said nothing for the end of
	// --timeout to find it unreachable, and not merely unread.
	silence = 5 * time.Second
)

// A pass is one spell of work on a cluster.
type pass struct {
	*Worker
	snapshot *source.Snapshot
	cluster  format.Cluster
	revision format.Request
	content  string        // of the newest tip looked at, which a superseded pass does not move to
	recorded format.Status // at the last look
	pushed   int           // the newest event in Git at the last look

	survey             *survey.Survey
	plan               planner.Plan
	stale              bool
	looked, freshUntil time.Time
	worked             bool // a step has ended since the last look

	running  map[format.Subject]*activity
	results  chan *activity
	ended    []*activity // not yet in the journal
	tried    map[attempt]bool
	promised map[attempt]bool // retries whose rehearsal gave hope

	races      int
	lostAt     time.Time // since when a control plane in mid-hop has been away
	silent     bool      // see silence
	offline    bool      // Git was unavailable at the last decision
	locked     bool      // another reconciler holds the Lease
	superseded bool      // see configure
	unjammed   bool

	// These are about a slot of the cluster's wave.
	holdsSlot, unclaimed, claimFailed bool
	// These are as the status was last submitted.
	next     format.Next
	soakEnds time.Time
}

func newPass(w *Worker) *pass {
	return &pass{
		Worker: w, stale: true, results: make(chan *activity),
		running: map[format.Subject]*activity{}, tried: map[attempt]bool{}, promised: map[attempt]bool{},
	}
}

// run takes turns until nothing runs and nothing can start.
func (p *pass) run(ctx context.Context) (_ status.Facts, err error) {
	defer p.contain(ctx, &err)
	poll := time.NewTicker(relay.Interval / 3)
	defer poll.Stop()
	for stumbles := 0; ctx.Err() == nil; {
		var again bool
		if again, err = p.turn(ctx); err != nil {
			p.stale, stumbles = true, stumbles+1
		} else if !again {
			stumbles, p.lostAt = 0, time.Time{}
		}
		if again {
			continue
		}
		if len(p.running) == 0 && !p.ridesOut(err) && (err == nil || len(p.ended) == 0 || stumbles > mostStumbles) {
			break
		}
		p.report(err)
		p.listen(ctx)
		p.wait(ctx, poll.C)
	}
	switch {
	case ctx.Err() == nil:
	case p.survey != nil:
		err = nil // What was seen before the stop still holds.
	case p.ridesOut(err):
		err = errMidHop
	case !p.silent || errors.Is(ctx.Err(), context.Canceled):
		err = errStopped
	}
	p.close(ctx)
	return p.facts(err)
}

// turn decides once, and writes to the journal at most once: the steps that
// have ended and those that start. It reports whether to decide again at once.
func (p *pass) turn(ctx context.Context) (again bool, err error) {
	if p.stale || p.worked && p.survey.Rerouted() {
		first := p.survey == nil
		if err := p.look(ctx); err != nil {
			return false, err
		}
		if first && p.survey.Seen.Journal.LastEvent > p.pushed && !p.Git.Unavailable() {
			// Git has yet to take earlier events. If it refuses them, nothing new may start.
			p.decide(ctx, p.survey.Seen.Journal)
			p.submit()
			_ = p.Git.Flush(ctx) // The relay tells of the error, and remembers a refusal.
		}
	}
	if p.sweep(ctx) {
		p.stale = true
		return true, nil
	}

	draft := p.draft(announceAfter)
	if p.decide(ctx, draft.Journal); p.unclaimed && !p.claimFailed {
		if p.claim(ctx, draft.Journal); p.stale {
			return true, nil
		}
		p.decide(ctx, draft.Journal)
	}
	p.interrupt(p.outrun(draft.Journal))
	starts, rehearsals := p.choose()
	tasks := p.chooseTasks()
	if len(starts)+len(rehearsals)+len(tasks) > 0 && (!p.fresh(slices.Concat(starts, rehearsals)) || p.worked && len(tasks) > 0) {
		p.stale = true
		return true, nil
	}
	if !p.locked {
		draft.Sight(p.cluster, p.plan, p.survey.Seen, p.recorded, p.survey.Request)
		draft.Track(p.plan, p.request)
	}
	if !p.locked && !p.superseded {
		draft.Note(p.plan, p.survey.Seen, func(s format.Subject) bool { return p.running[s] != nil }, p.survey.Request)
	}
	var begun []state.Step
	for _, step := range starts {
		begun = append(begun, draft.Begin(step, p.Identity, p.survey.Request(step.Subject)))
	}
	equipped, refused, err := p.equip(ctx, draft, tasks)
	if err != nil {
		return false, err
	}

	switch err := p.write(ctx, draft); {
	case errors.Is(err, clusters.ErrLocked):
		p.locked, p.stale = true, true
		return true, nil
	case errors.Is(err, clusters.ErrChanged):
		if p.stale, p.races = true, p.races+1; p.races > mostRaces {
			return false, errContended
		}
		return true, nil
	case err != nil:
		return p.unjam(ctx), err
	}
	p.races = 0
	closed := !p.locked && len(p.plan.Kubernetes.Closed) > 0
	for _, step := range append(begun, equipped...) {
		p.start(ctx, step)
	}
	for _, step := range rehearsals {
		p.rehearse(ctx, step.Step)
	}
	if (len(draft.News) > 0 || p.waitsAnew()) && (len(p.running) > 0 || closed) && !p.locked {
		p.decide(ctx, draft.Journal)
		p.submit()
	}
	// A rollback's manifests are rendered only by a look that finds it due.
	// What follows a closed rollout, or a refused task, is for the next turn too.
	p.stale = closed || refused || slices.ContainsFunc(draft.News, func(e format.Event) bool {
		return e.Result == format.Failed && draft.Failures[e.Subject].Rollback == state.RollbackDue
	})
	return p.stale, nil
}

// draft opens the journal with the steps that have ended, and the starts of
// those that have run for longer than patience.
func (p *pass) draft(patience time.Duration) *ledger.Draft {
	draft := ledger.Open(p.survey.Seen.Journal, p.pushed, p.Git.Unavailable(), time.Now())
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

// write stores the draft, if it has changed. Only a pass that has lost the Lease
// writes without it, and then nothing but the ends of its own steps.
func (p *pass) write(ctx context.Context, draft *ledger.Draft) (err error) {
	if draft.Changed && !p.locked {
		var waited bool
		err = p.conn.Lock(ctx, func(holder string) {
			waited = true
			p.say(format.WholeCluster, format.Working, "waiting for the Lease, which "+holder+" holds")
		})
		if waited {
			p.say(format.WholeCluster, format.Idle, "")
			if err == nil {
				err = clusters.ErrChanged // The decision has gone stale meanwhile.
			}
		}
	}
	if draft.Changed && err == nil {
		draft.Journal, err = p.conn.Record(ctx, draft.Journal)
	}
	if err != nil {
		return err
	}
	p.survey.Seen.Journal, p.ended = draft.Journal, nil
	for _, e := range draft.News {
		p.Tell(format.Progress{Cluster: p.name, Subject: e.Subject, Kind: format.Happened, Event: e})
	}
	return nil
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

// wait blocks until there is something new to decide on.
func (p *pass) wait(ctx context.Context, poll <-chan time.Time) {
	for {
		select {
		case <-ctx.Done():
		case a := <-p.results:
			p.collect(a)
			p.collectRest()
		case <-p.ticks:
			p.stale, p.unjammed, p.claimFailed = true, false, false
			clear(p.tried)
		case <-poll:
			if p.slow(relay.Interval) {
				p.Git.Refresh()
			}
			p.stale = p.stale || p.Git.Tip().Content() != p.content || p.offline != p.Git.Unavailable()
			if due := format.Sooner(p.plan.Wake, p.soakEnds); !due.IsZero() && time.Now().After(due) && p.looked.Before(due) {
				p.stale = true
			}
			if !p.stale && !p.Stirred(ctx) && !p.draft(announceAfter).Changed {
				continue
			}
		}
		return
	}
}
