// Package relay stands between the workers and Git. It keeps the newest tip,
// and pushes what workers submit without making them wait.
package relay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Interval is how often Git is asked while a step is in hand, so that a fix can
// interrupt it, and how often a failed push is tried again.
const Interval = 3 * time.Second

// A Relay is safe for concurrent use.
type Relay struct {
	repo         *source.Repository
	maxStaleness time.Duration
	tell         func(format.Progress)
	wake         chan struct{}

	// talking is held during a fetch or push, so that the tip never goes back by a race.
	talking sync.Mutex

	mu       sync.Mutex
	tip      *source.Snapshot
	fetched  time.Time
	awayFrom time.Time // when Git last answered, if it has not since
	refused  bool
	wanted   bool // a worker has asked for a fetch
	pending  map[string]*status.Facts
	lastWord string
}

// New returns a relay that has yet to fetch.
func New(repo *source.Repository, maxStaleness time.Duration, tell func(format.Progress)) *Relay {
	return &Relay{repo: repo, maxStaleness: maxStaleness, tell: tell, wake: make(chan struct{}, 1), pending: map[string]*status.Facts{}}
}

// Tip returns the newest commit known.
func (r *Relay) Tip() *source.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tip
}

// At returns an earlier commit.
func (r *Relay) At(commit string) (*source.Snapshot, error) { return r.repo.At(commit) }

// Unavailable reports whether Git refuses pushes or has been away too long.
func (r *Relay) Unavailable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refused || !r.awayFrom.IsZero() && time.Since(r.awayFrom) > r.maxStaleness
}

// Fetch learns the tip.
func (r *Relay) Fetch(ctx context.Context) error {
	r.talking.Lock()
	defer r.talking.Unlock()
	tip, err := r.repo.Fetch(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wanted = false
	if err == nil {
		r.tip, r.fetched, r.awayFrom = tip, time.Now(), time.Time{}
	} else if ctx.Err() == nil {
		r.awayFrom = r.fetched
	}
	if r.tip != nil && (err != nil || len(r.pending) == 0) {
		r.complain(ctx, err)
	}
	return err
}

// complain tells of each new trouble once, and of its end.
func (r *Relay) complain(ctx context.Context, err error) {
	switch {
	case err == nil && r.lastWord != "":
		r.lastWord = ""
		r.tell(format.Progress{Kind: format.Notice, Text: "Git is available again"})
	case err != nil && ctx.Err() == nil && err.Error() != r.lastWord:
		r.lastWord = err.Error()
		r.tell(format.Progress{Kind: format.Warning, Text: r.lastWord})
	}
}

// Refresh asks for a fetch in the background, unless there has just been one.
func (r *Relay) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wanted = time.Since(r.fetched) >= Interval/2
	r.signal()
}

// Submit hands over a cluster's newest facts, to be pushed in the background.
func (r *Relay) Submit(facts status.Facts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending[facts.Cluster.Name] = &facts
	r.signal()
}

func (r *Relay) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Serve fetches and pushes as asked, until stop is closed or ctx ends.
func (r *Relay) Serve(ctx context.Context, stop <-chan struct{}) {
	var again <-chan time.Time
	for pause := Interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-stop:
			return
		case <-r.wake:
		case <-again:
		}
		r.mu.Lock()
		wanted := r.wanted
		r.mu.Unlock()
		if wanted {
			_ = r.Fetch(ctx) // It has told of its error.
		}
		if r.Flush(ctx) == nil {
			again, pause = nil, Interval
		} else {
			again, pause = time.After(pause), min(2*pause, time.Minute)
		}
	}
}

// Flush pushes all that has been submitted. After an error it is still pending.
func (r *Relay) Flush(ctx context.Context) error {
	r.talking.Lock()
	defer r.talking.Unlock()
	r.mu.Lock()
	batch := maps.Clone(r.pending)
	r.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}

	tip, err := r.repo.Record(ctx, func(tip *source.Snapshot) (all []format.Record, _ error) {
		for _, name := range slices.Sorted(maps.Keys(batch)) {
			previous, err := tip.Status(name)
			if errors.As(err, new(format.Finding)) {
				continue // a newer upkeep's file
			}
			lastEvent, err := tip.LastEvent(name)
			if err != nil {
				return nil, err
			}
			all = append(all, status.Records(previous, lastEvent, *batch[name])...)
		}
		return all, nil
	})

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		r.tip, r.refused = tip, false
		maps.DeleteFunc(r.pending, func(name string, facts *status.Facts) bool { return batch[name] == facts })
	case errors.Is(err, source.ErrRefused):
		r.refused = true
	case ctx.Err() == nil && r.awayFrom.IsZero():
		r.awayFrom = r.fetched
	}
	if err != nil || r.awayFrom.IsZero() {
		r.complain(ctx, err)
	}
	return err
}
