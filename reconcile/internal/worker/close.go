package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/source/format"
)

// close stops what still runs, leaving it in hand for a successor, and frees the Lease.
func (p *pass) close(ctx context.Context) {
	if p.survey == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if len(p.running)+len(p.ended) > 0 {
		unfinished := maps.Clone(p.running)
		p.stopAll()
		p.running = unfinished
		// Should this fail, the successor finds the steps in hand and ends them.
		_ = p.write(ctx, p.draft(0))
		p.decide(ctx, p.survey.Seen.Journal)
	}
	p.conn.Unlock(ctx)
}

func (p *pass) stopAll() {
	p.interrupt(func(*activity) bool { return true })
	for len(p.running) > 0 {
		p.collect(<-p.results)
	}
}

// contain keeps a bug that one cluster runs into from stopping the others.
// What was in hand stays so, as after a kill.
func (p *pass) contain(ctx context.Context, err *error) {
	if cause := recover(); cause != nil {
		*err, p.superseded = fmt.Errorf("this is a bug in upkeep; please report it: %v\n%s", cause, debug.Stack()), false
		if p.stopAll(); p.conn != nil {
			p.conn.Unlock(ctx)
		}
	}
}

func (p *pass) submit() {
	facts, _ := p.facts(nil)
	p.Git.Submit(facts)
	s := status.Compose(p.recorded, facts)
	p.next, p.soakEnds = *cmp.Or(s.Next, &format.Next{}), status.SoakEnds(p.cluster, s, p.looked)
}

// waitsAnew reports whether a wait or a soak has begun or ended since the status
// was submitted. That is no event, but should not have to wait for one.
func (p *pass) waitsAnew() bool {
	next := cmp.Or(p.plan.Next, &format.Next{})
	return next.Reason != p.next.Reason || !next.At.Equal(p.next.At) || !p.soakEnds.IsZero() && p.looked.After(p.soakEnds)
}

// facts sums the pass up, given the error that ended it.
func (p *pass) facts(err error) (status.Facts, error) {
	facts := status.Facts{Cluster: p.cluster, Request: p.revision, Now: time.Now(), Looked: p.looked, HoldsSlot: p.holdsSlot}
	var (
		findings trouble
		finding  format.Finding
	)
	switch {
	case errors.As(err, &findings):
		facts.Trouble = findings
	case errors.As(err, &finding):
		facts.Trouble = []format.Finding{finding}
	case err != nil:
		return facts, err
	case p.survey == nil:
		return facts, errStopped
	default:
		// The relay reads these later, while the pass goes on changing its own.
		facts.Seen, facts.Plan = p.survey.Seen, p.plan
		facts.Seen.Inventories, facts.Seen.Inspection = maps.Clone(facts.Seen.Inventories), state.Inspection{}
	}
	return facts, nil
}
