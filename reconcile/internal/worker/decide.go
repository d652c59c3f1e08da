package worker

import (
	"context"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// decideWithSlot decides, and claims a slot of the cluster's wave if the plan needs one.
func (p *pass) decideWithSlot(ctx context.Context, journal state.Journal) {
	p.decide(ctx, journal)
	if !p.unclaimed || p.claimFailed {
		return
	}
	if p.claim(ctx, journal); !p.stale {
		p.decide(ctx, journal)
	}
}

// decide sets the plan. Steps that lack a slot wait in it, and p.unclaimed says so.
func (p *pass) decide(ctx context.Context, journal state.Journal) {
	// The newest statuses count, but never with other files than ours: those may
	// have a revert in the canary whose half for this cluster is not yet seen.
	tip := p.Git.Tip()
	if tip.Content() != p.snapshot.Content() {
		tip = p.snapshot
	}
	p.plan = p.decideOn(ctx, tip, journal, false)
	if p.unclaimed = p.plan.Claim != nil; p.unclaimed {
		p.plan = p.decideOn(ctx, tip, journal, true)
	}
	if wave, _ := format.WaveOf(p.cluster.Waves, p.cluster.Wave); wave.MaxParallel != nil {
		recorded, _ := tip.Status(p.name)
		p.holdsSlot = recorded.Slot == wave.Name
	}
	p.waiting = waiting{p.cluster, p.plan.Queue, tip}
}

func (p *pass) decideOn(ctx context.Context, tip *source.Snapshot, journal state.Journal, unclaimed bool) planner.Plan {
	seen, at := p.survey.Seen, planner.Moment{Now: time.Now(), Commit: p.snapshot.Commit(), Allowed: p.Allowed, Finishing: p.superseded, Unclaimed: unclaimed}
	seen.Journal = journal
	if p.offline = p.Git.Unavailable(); p.locked {
		at.Hold = format.Locked
	} else if p.offline || unclaimed && p.claimFailed {
		at.Hold = format.SourceUnavailable
	}
	return p.Surveyor.Decide(ctx, p.survey, seen, p.roster(tip), at)
}
