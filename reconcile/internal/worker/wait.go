package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/ledger"
	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/source/format"
)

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
			if !p.poll(ctx) {
				continue
			}
		}
		return
	}
}

// poll reports whether Git or the clock has brought something new.
func (p *pass) poll(ctx context.Context) bool {
	if p.slow(relay.Interval) {
		p.Git.Refresh()
	}
	due := format.Sooner(p.plan.Wake, p.soakEnds)
	p.stale = p.stale || p.Git.Tip().Content() != p.content || p.offline != p.Git.Unavailable() ||
		!due.IsZero() && time.Now().After(due) && p.looked.Before(due)
	return p.stale || p.WaveMoved(ctx) || p.draft(announceAfter).Changed
}

// slow reports whether some step has been running for a while.
func (p *pass) slow(while time.Duration) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.running)), func(a *activity) bool { return time.Since(a.began) >= while })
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
