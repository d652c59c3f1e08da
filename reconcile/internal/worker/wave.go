package worker

import (
	"context"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A waiting is what a decision waits for among the waves.
type waiting struct {
	cluster format.Cluster
	queue   []planner.Ticket
	// tip is the last that gave the queue its answers.
	tip *source.Snapshot
}

// roster shares one reading of the fleet among the workers.
func (s *Shared) roster(tip *source.Snapshot) *survey.Roster {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil || s.latest.Snapshot.Identity() != tip.Identity() {
		s.latest = survey.NewRoster(tip, tip.Status, s.latest)
	}
	return s.latest
}

// Queued reports whether the last pass left a change waiting among the waves.
func (w *Worker) Queued() bool { return len(w.waiting.queue) > 0 }

// WaveMoved reports whether Git has news, from other clusters, for such a change.
func (w *Worker) WaveMoved(ctx context.Context) bool {
	last, tip := w.waiting, w.Git.Tip()
	if !w.Queued() || tip.Identity() == last.tip.Identity() {
		return false
	}
	if w.waiting.tip = tip; tip.Content() != last.tip.Content() {
		return true
	}
	return planner.Outdated(last.cluster, last.queue, planner.Moment{Now: time.Now(), Peers: w.Surveyor.Peers(ctx, w.roster(tip), last.cluster, last.queue)})
}

// claim pushes for a slot. It decides afresh on each tip that the push has to
// build on, so of reconcilers that race for the last one, one alone gets it.
func (p *pass) claim(ctx context.Context, journal state.Journal) {
	err := p.Git.Record(ctx, func(tip *source.Snapshot) ([]format.Record, error) {
		if tip.Content() != p.snapshot.Content() {
			return nil, nil
		}
		step := p.decideOn(ctx, tip, journal, false).Claim
		if step == nil {
			return nil, nil
		}
		previous, _ := tip.Status(p.name) // One that cannot be read fails the next look.
		lastEvent, err := tip.LastEvent(p.name)
		return []format.Record{status.Claim(previous, lastEvent, p.cluster, *step, p.survey.Request(step.Subject))}, err
	})
	p.claimFailed, p.stale = err != nil, p.Git.Tip().Content() != p.content
}
