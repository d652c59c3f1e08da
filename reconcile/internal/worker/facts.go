package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/source/format"
)

// submit hands the cluster's status to the relay, which pushes it in the background.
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

// pushBacklog has Git take the events that an earlier pass left unpushed. If it
// refuses them, nothing new may start.
func (p *pass) pushBacklog(ctx context.Context) {
	if p.survey.Seen.Journal.LastEvent > p.pushed && !p.Git.Unavailable() {
		p.decide(ctx, p.survey.Seen.Journal)
		p.submit()
		_ = p.Git.Flush(ctx) // The relay tells of the error, and remembers a refusal.
	}
}
