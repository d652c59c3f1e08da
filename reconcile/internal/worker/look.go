package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// silence is how long a cluster must have said nothing for the end of --timeout
// to find it unreachable, and not merely unread.
const silence = 5 * time.Second

// trouble is what keeps upkeep from the cluster as a whole.
type trouble []format.Finding

func (t trouble) Error() string { return t[0].Error() }

// look reads Git's newest tip and the cluster afresh.
func (p *pass) look(ctx context.Context) error {
	// One tip serves the whole look: a later one could vouch for a commit that ours lacks.
	began, tip := time.Now(), p.Git.Tip()
	if err := p.configure(tip); err != nil {
		return err
	}
	seen, err := p.conn.Observe(ctx)
	if err != nil {
		p.silent = time.Since(began) >= silence
		return err
	}
	if p.catchUp(ctx, seen.Journal, began) {
		return p.look(ctx)
	}
	if acted := seen.Journal.Commit; acted != "" && acted != p.vouched && !tip.Contains(acted) {
		// Someone has acted on a newer commit, or the branch was rewound. Only Git can say which.
		if err := p.Git.Fetch(ctx); err != nil {
			return fmt.Errorf("the cluster has seen commit %.12s, which cannot be fetched: %w", acted, err)
		}
		p.vouched = acted
		return p.look(ctx)
	}
	p.vouched = seen.Journal.Commit
	if p.superseded && p.survey == nil {
		// Anyone may have written the status file that led here. Only the journal says what was acted on.
		then, cluster, ok := p.validAt(seen.Journal.Commit)
		if !ok || cluster.Context != p.context {
			p.finished = p.content
			return p.look(ctx)
		}
		p.snapshot, p.cluster = then, cluster
	}

	recorded, err := tip.Status(p.name)
	if err != nil && !errors.Is(err, source.ErrNoStatus) {
		return err
	}
	if wrong := planner.Identify(p.cluster, recorded.ID, seen); wrong != nil {
		return trouble(wrong)
	}
	p.recorded = recorded
	if p.pushed, err = tip.LastEvent(p.name); err != nil {
		return err
	}
	s, err := p.Surveyor.Live(ctx, p.snapshot, p.cluster, seen, p.conn)
	if err != nil {
		return err
	}
	if p.survey == nil || p.survey.Snapshot.Content() != s.Snapshot.Content() {
		var last *source.Snapshot
		if p.snapshot.Contains(recorded.Revision) {
			last, _ = p.Git.At(recorded.Revision) // Without it, the search is only longer.
		}
		p.revision = s.Revision(last)
		p.interrupt(func(a *activity) bool { return len(a.step.Delete) > 0 }) // what it deletes may be wanted again
	}
	// Looking at a large cluster takes a while, and must not crowd out the work.
	p.survey, p.stale, p.worked, p.looked = s, false, false, began
	p.freshUntil = time.Now().Add(min(max(5*time.Second, 10*time.Since(began)), time.Minute))
	return nil
}

// configure moves the pass to a tip. If that takes the cluster away from it,
// work in hand finishes on the old one and another pass follows.
func (p *pass) configure(tip *source.Snapshot) error {
	p.content = tip.Content()
	if p.survey != nil && p.content == p.snapshot.Content() {
		p.snapshot, p.superseded = tip, false
		return nil
	}
	cluster, exists := tip.Cluster(p.name)
	if len(cluster.Faults) > 0 && cluster.Faults[0].Reason == format.SourceUnavailable {
		return errors.New(cluster.Faults[0].Error()) // No finding: it says nothing of the cluster.
	}
	ours := exists && p.Chosen(cluster)
	if p.superseded = p.survey != nil && (!ours || len(cluster.Faults) > 0 || cluster.Context != p.context); p.superseded {
		return nil
	}
	if ours && len(cluster.Faults) > 0 && p.finished != p.content {
		// A typo must not leave a predecessor's node cordoned.
		if then, valid, ok := p.midRollout(tip); ok {
			tip, cluster, p.superseded = then, valid, true
		}
	}
	p.snapshot, p.cluster = tip, cluster
	switch {
	case !ours:
		return ErrUnmanaged
	case len(cluster.Faults) > 0:
		p.revision = survey.Culprit(tip, cluster)
		return trouble(cluster.Faults)
	case p.conn == nil || p.context != cluster.Context:
		conn, err := clusters.Connect(p.Kubeconfig, cluster.Context, p.Identity)
		if err != nil {
			return err
		}
		p.conn, p.context = conn, cluster.Context
	}
	return nil
}

// midRollout returns the cluster as it was last acted on, if Git shows a rollout under way.
func (p *pass) midRollout(tip *source.Snapshot) (*source.Snapshot, format.Cluster, bool) {
	recorded, _ := tip.Status(p.name)
	// Invalid is recorded once the work in hand has been finished.
	if recorded.Phase == format.PhaseInvalid || !tip.Contains(recorded.Revision) || !recorded.MidRollout() {
		return nil, format.Cluster{}, false
	}
	return p.validAt(recorded.Revision)
}

// validAt returns the cluster as an earlier commit has it, if that is without faults.
func (p *pass) validAt(commit string) (*source.Snapshot, format.Cluster, bool) {
	then, err := p.Git.At(commit)
	if err != nil {
		return nil, format.Cluster{}, false
	}
	cluster, exists := then.Cluster(p.name)
	return then, cluster, exists && len(cluster.Faults) == 0
}
