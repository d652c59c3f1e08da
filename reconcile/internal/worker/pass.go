package worker

import (
	"context"
	"errors"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// mostStumbles is how often in a row a pass tries again to end its steps.
const mostStumbles = 5

// A pass is one spell of work on a cluster.
type pass struct {
	*Worker
	snapshot *source.Snapshot
	cluster  format.Cluster
	revision format.Request
	content  string        // of the newest tip looked at, which a superseded pass does not move to
	recorded format.Status // at the last look
	pushed   int           // the newest event in Git at the last look

	survey             *survey.Survey // nil until the first look
	plan               planner.Plan
	stale              bool // the next turn must look again
	looked, freshUntil time.Time
	worked             bool // a step has ended since the last look

	running  map[format.Subject]*activity
	results  chan *activity
	ended    []*activity      // not yet in the journal
	tried    map[attempt]bool // since the last tick
	promised map[attempt]bool // retries whose rehearsal gave hope

	races      int
	lostAt     time.Time // since when a control plane in mid-hop has been away
	silent     bool      // see silence
	offline    bool      // Git was unavailable at the last decision
	locked     bool      // another reconciler holds the Lease
	superseded bool      // see configure
	unjammed   bool      // see unjam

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
// have ended and those that start. It reports whether to take another at once.
func (p *pass) turn(ctx context.Context) (again bool, err error) {
	if first := p.survey == nil; p.stale || p.worked && p.survey.Rerouted() {
		if err := p.look(ctx); err != nil {
			return false, err
		}
		if first {
			p.pushBacklog(ctx)
		}
	}
	if p.stale = p.sweep(ctx); p.stale {
		return true, nil
	}

	draft := p.draft(announceAfter)
	if p.decideWithSlot(ctx, draft.Journal); p.stale {
		return true, nil
	}
	p.interrupt(p.outrun(draft.Journal))
	work := p.choose()
	if p.stale = p.needsLook(work); p.stale {
		return true, nil
	}

	begun, refused, err := p.enter(ctx, draft, work)
	if err != nil {
		return false, err
	}
	eventful := draft.LastEvent > p.survey.Seen.Journal.LastEvent
	if err := p.write(ctx, draft); err != nil {
		return p.unwritten(ctx, err)
	}
	p.races = 0
	for _, step := range begun {
		p.start(ctx, step)
	}
	for _, step := range work.rehearsals {
		p.rehearse(ctx, step.Step)
	}

	// A pass that ends here submits its status anyway.
	closed := !p.locked && len(p.plan.Kubernetes.Closed) > 0
	if goesOn := len(p.running) > 0 || closed; goesOn && !p.locked && (eventful || p.waitsAnew()) {
		p.decide(ctx, draft.Journal)
		p.submit()
	}
	// What follows a closed rollout or a refused task needs a new look, and so do a rollback's manifests.
	p.stale = closed || refused || draft.CallsForRollback()
	return p.stale, nil
}
