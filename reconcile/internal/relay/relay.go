// Package relay stands between the workers and Git. It keeps the newest tip,
// and pushes what workers submit without making them wait.
//
// Start at [Relay.Submit] and [Relay.Flush].
package relay

import (
	"cmp"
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
// interrupt it, and how soon a failed push is tried again.
const Interval = 3 * time.Second

// A Relay is safe for concurrent use.
type Relay struct {
	repo         *source.Repository
	maxStaleness time.Duration
	tell         func(format.Progress)

	submitted, refresh, failed, back chan struct{}

	// talking is held during a fetch or push, so that the tip never goes back by a race.
	talking sync.Mutex
	tried   time.Time // when the last fetch ended

	mu             sync.Mutex
	tip            *source.Snapshot
	moved          chan struct{} // closed and replaced when tip changes
	asked, fetched time.Time     // the last try at a fetch, and the last success
	pending        map[string]*status.Facts
	// The two are kept apart because a server may do one and not the other.
	fetching, pushing outage
}

// An outage is a run of failures. Its zero value means that all is well.
type outage struct {
	since   time.Time
	cause   string
	refused bool
}

// New returns a relay that has yet to fetch.
func New(repo *source.Repository, maxStaleness time.Duration, tell func(format.Progress)) *Relay {
	return &Relay{
		repo: repo, maxStaleness: maxStaleness, tell: tell, pending: map[string]*status.Facts{},
		submitted: make(chan struct{}, 1), refresh: make(chan struct{}, 1), failed: make(chan struct{}, 1),
		back: make(chan struct{}, 1), moved: make(chan struct{}),
	}
}

// Tip returns the newest commit known.
func (r *Relay) Tip() *source.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tip
}

// Moved returns a channel that is closed when the tip next changes.
func (r *Relay) Moved() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.moved
}

func (r *Relay) move(tip *source.Snapshot) {
	if r.tip != nil && r.tip.Identity() != tip.Identity() {
		close(r.moved)
		r.moved = make(chan struct{})
	}
	r.tip = tip
}

// At returns an earlier commit.
func (r *Relay) At(commit string) (*source.Snapshot, error) { return r.repo.At(commit) }

// StartFrom takes an old copy for the tip. Git is unavailable until a fetch works.
func (r *Relay) StartFrom(tip *source.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.move(tip)
}

// Unavailable reports whether Git refuses pushes or has been away too long.
func (r *Relay) Unavailable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unavailable()
}

func (r *Relay) unavailable() bool {
	tooLong := func(o outage) bool { return !o.since.IsZero() && time.Since(o.since) >= r.maxStaleness }
	return r.fetched.IsZero() || r.pushing.refused || tooLong(r.fetching) || tooLong(r.pushing)
}

func (r *Relay) refused() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pushing.refused
}

// Back signals that Git has stopped being unavailable, or has come back with a change.
func (r *Relay) Back() <-chan struct{} { return r.back }

// Fetch learns the tip. If it fails, [Relay.Serve] tries again until it works.
func (r *Relay) Fetch(ctx context.Context) error {
	r.talking.Lock()
	defer r.talking.Unlock()
	return r.fetch(ctx)
}

// FetchSince is Fetch, unless that has been tried since t: many workers wake at once.
func (r *Relay) FetchSince(ctx context.Context, t time.Time) {
	r.talking.Lock()
	defer r.talking.Unlock()
	if r.tried.Before(t) {
		_ = r.fetch(ctx) // It has told of its error.
	}
}

func (r *Relay) fetch(ctx context.Context) error {
	defer func() { r.tried = time.Now() }()
	tip, err := r.repo.Fetch(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = time.Now()
	wasAway := !r.fetching.since.IsZero()
	r.note(ctx, &r.fetching, cmp.Or(r.fetched, r.asked), err)
	if err == nil {
		if wasAway && r.tip != nil && (r.fetched.IsZero() || r.tip.Content() != tip.Content()) {
			signal(r.back)
		}
		r.move(tip)
		r.fetched = r.asked
	} else {
		signal(r.failed)
	}
	r.tell(format.Progress{Kind: format.GitAnswered, Git: r.health()})
	return err
}

// Health returns how the last fetch and the last push went.
func (r *Relay) Health() format.GitHealth {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.health()
}

func (r *Relay) health() format.GitHealth {
	return format.GitHealth{Fetched: r.fetched, FetchFault: r.fetching.cause, PushFault: r.pushing.cause, Held: r.unavailable()}
}

// note takes in how a fetch or a push went. It tells of each new trouble once, and of its end.
func (r *Relay) note(ctx context.Context, o *outage, since time.Time, err error) {
	switch {
	case err == nil && !o.since.IsZero():
		held := r.unavailable()
		if *o = (outage{}); held && !r.unavailable() {
			signal(r.back)
		}
		if r.fetching == r.pushing {
			r.tell(format.Progress{Kind: format.Notice, Text: "Git is available again"})
		}
	case err != nil && ctx.Err() == nil:
		// Until there is a tip, the error is the caller's to tell.
		if cause := err.Error(); r.tip != nil && cause != r.fetching.cause && cause != r.pushing.cause {
			r.tell(format.Progress{Kind: format.Warning, Text: cause})
		}
		*o = outage{cmp.Or(o.since, since), err.Error(), o.refused || errors.Is(err, source.ErrRefused)}
	}
}

// Refresh asks for a fetch in the background, unless there has just been one.
func (r *Relay) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.asked) >= Interval/2 {
		r.asked = time.Now()
		signal(r.refresh)
	}
}

// Submit hands over a cluster's newest facts, to be pushed in the background.
func (r *Relay) Submit(facts status.Facts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier := r.pending[facts.Cluster.Name]; earlier != nil {
		facts = facts.After(earlier)
	}
	r.pending[facts.Cluster.Name] = &facts
	signal(r.submitted)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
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

	err := r.push(ctx, func(tip *source.Snapshot) (all []format.Record, _ error) {
		for _, name := range slices.Sorted(maps.Keys(batch)) {
			previous, err := tip.Status(name)
			if errors.As(err, new(format.Finding)) {
				continue // a newer upkeep's file
			} else if err != nil && !errors.Is(err, source.ErrNoStatus) {
				return nil, err
			}
			lastEvent, err := tip.LastEvent(name)
			if errors.As(err, new(format.Finding)) {
				continue // a newer upkeep's commits
			} else if err != nil {
				return nil, err
			}
			all = append(all, status.Records(previous, lastEvent, *batch[name])...)
		}
		return all, nil
	})

	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		maps.DeleteFunc(r.pending, func(name string, facts *status.Facts) bool { return batch[name] == facts })
	}
	return err
}

// Record pushes at once, after all that has been submitted, and keeps nothing
// for later. Build may be called on several tips.
func (r *Relay) Record(ctx context.Context, build func(tip *source.Snapshot) ([]format.Record, error)) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	r.talking.Lock()
	defer r.talking.Unlock()
	return r.push(ctx, build)
}

func (r *Relay) push(ctx context.Context, build func(tip *source.Snapshot) ([]format.Record, error)) error {
	tip, err := r.repo.Record(ctx, build)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.move(tip)
	}
	r.note(ctx, &r.pushing, time.Now(), err)
	r.tell(format.Progress{Kind: format.GitAnswered, Git: r.health()})
	return err
}
