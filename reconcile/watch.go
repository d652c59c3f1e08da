package reconcile

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// refetch is how often a Watch without a loop asks Git.
const refetch = 15 * time.Second

// A Watch follows the fleet in Git, and asks no cluster and no registry. It does
// its work only when asked, and is safe for concurrent use.
type Watch struct {
	options  Options
	surveyor survey.Surveyor
	// tip returns the newest files, and why they may be out of date.
	tip func(context.Context) (*source.Snapshot, Staleness)

	// reading and planning are held for long, and keep readers to a core each.
	reading, planning sync.Mutex
	latest            *Overview
}

func newWatch(o Options, tip func(context.Context) (*source.Snapshot, Staleness)) *Watch {
	o.ImageCheck = false
	return &Watch{options: o, surveyor: o.surveyor(nil), tip: tip}
}

// Follow watches what [Statuses] reads, until ctx ends.
func Follow(ctx context.Context, o Options) (*Watch, error) {
	snapshot, _, err := read(ctx, o)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var stale Staleness
	answered := time.Now()
	reread := func(ctx context.Context) {
		fresh, err := source.Read(ctx, o.Source)
		if ctx.Err() != nil {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			snapshot, answered, stale = fresh, time.Now(), Staleness{}
		} else if stale.SilentSince.IsZero() {
			stale.SilentSince = answered
			o.tell(format.Progress{Kind: format.Warning, Text: err.Error()})
		}
	}
	last := func() (*source.Snapshot, Staleness) {
		mu.Lock()
		defer mu.Unlock()
		return snapshot, stale
	}
	w := newWatch(o, func(ctx context.Context) (*source.Snapshot, Staleness) {
		switch s, stale := last(); {
		case s.Commit() != "":
		case s.StatusBranch() == "":
			reread(ctx)
		default:
			fresh, _ := s.Reread(ctx, o.Source) // The next reread tells of a lasting error.
			return cmp.Or(fresh, s), stale
		}
		return last()
	})
	go func() { // No reader waits for a server.
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(refetch):
				if s, _ := last(); s.Commit() != "" || s.StatusBranch() != "" {
					reread(ctx)
				}
			}
		}
	}()
	return w, nil
}

// Staleness says why an overview may be out of date. Its zero value means that it is not.
type Staleness struct {
	// SilentSince is when Git last answered, if it has failed to since.
	SilentSince time.Time `json:"silentSince,omitzero"`
	// Held means that the loop starts nothing, since Git refuses its commits or has been away too long.
	Held bool `json:"held,omitempty"`
}

// Overview returns the fleet as it now stands: the same pointer until that changes.
func (w *Watch) Overview(ctx context.Context) (*Overview, Staleness) {
	w.reading.Lock()
	defer w.reading.Unlock()
	snapshot, stale := w.tip(ctx)
	w.latest = w.overview(snapshot, cmp.Or(w.latest, &Overview{}))
	stale.SilentSince = stale.SilentSince.UTC().Truncate(time.Second)
	return w.latest, stale
}
