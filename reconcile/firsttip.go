package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// awaitTip fetches until Git answers. While it is away the copy in the cache will
// do: the node that a predecessor has drained may be the one that Git is reached through.
func (o Options) awaitTip(ctx context.Context, git *relay.Relay) error {
	var complaint string
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		err := git.Fetch(ctx)
		if err == nil || ctx.Err() != nil || !errors.Is(err, source.ErrAway) && !o.midUpgrade(source.Cached(o.Source)) {
			return err
		}
		first := complaint == ""
		if o.complain(&complaint, err); first {
			if o.startFromCache(git) {
				return nil
			}
			o.tell(format.Progress{Kind: format.Notice, Text: "Waiting for Git"})
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// startFromCache passes over a copy that it cannot work from: Git may have the fix.
func (o Options) startFromCache(git *relay.Relay) bool {
	cached := source.Cached(o.Source)
	if cached == nil {
		return false
	}
	if _, err := choose(cached, o); err != nil && !o.midUpgrade(cached) {
		return false
	}
	git.StartFrom(cached)
	o.tell(format.Progress{Kind: format.Notice, Text: "Working from commit " + cached.Commit()[:12] + " in the cache; nothing new starts until Git answers"})
	return true
}

// midUpgrade reports whether a snapshot, if there is one, shows a chosen cluster in a rollout.
// No mistake then keeps run from starting: its predecessor may have left a node cordoned.
func (o Options) midUpgrade(snapshot *source.Snapshot) bool {
	if snapshot == nil {
		return false
	}
	names, _ := choose(snapshot, o)
	return slices.ContainsFunc(names, func(name string) bool {
		status, _ := snapshot.Status(name)
		return status.MidRollout()
	})
}
