package reconcile

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/reconcile/internal/worker"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Run makes a pass at once and then on the schedule, until ctx ends. Clusters
// come and go with their files. An error means that it could not begin, for a
// reason other than Git being away.
func Run(ctx context.Context, o Options, schedule Schedule) error {
	l, _, err := open(ctx, o, func(git *relay.Relay) ([]string, error) {
		if err := o.awaitTip(ctx, git); err != nil || o.midUpgrade(git.Tip()) {
			return nil, err
		}
		return choose(git.Tip(), o)
	})
	if err != nil {
		if ctx.Err() != nil {
			err = nil // A stop is no fault, however early it comes.
		}
		return err
	}
	l.Patience = 2 * time.Minute
	if o.Watching != nil {
		o.Watching(l.watch(o))
	}

	var serving sync.WaitGroup
	var complaint, content string
	workers := map[string]*worker.Worker{}
	for next := schedule.Next(time.Now()); ctx.Err() == nil; {
		tip := l.Git.Tip()
		if tip.Content() != content {
			content = tip.Content()
			l.Surveyor.Renderer.Age()
		}
		names, err := choose(tip, o)
		o.complain(&complaint, err)
		// One whose cluster has gone says so, leaves it alone, and retires.
		maps.DeleteFunc(workers, func(_ string, w *worker.Worker) bool { return !w.Tick() })
		for _, name := range names {
			if workers[name] == nil {
				w := worker.New(l.Shared, name)
				workers[name] = w
				w.Tick()
				serving.Go(func() { w.Serve(ctx) })
			}
		}
		if l.rest(ctx, next, o.Wake, content) {
			next = schedule.Next(time.Now())
		}
	}
	serving.Wait()
	if err := l.close(); err != nil {
		o.tell(format.Progress{Kind: format.Warning, Text: err.Error()})
	}
	return nil
}

// watch follows the loop's own tip, and shares its renders.
func (l *loop) watch(o Options) *Watch {
	began := time.Now()
	w := newWatch(o, func(context.Context) (*source.Snapshot, Staleness) {
		git := l.Git.Health()
		stale := Staleness{Held: git.Held}
		if git.FetchFault != "" {
			stale.SilentSince = cmp.Or(git.Fetched, began)
		}
		return l.Git.Tip(), stale
	})
	w.surveyor.Renderer = l.Surveyor.Renderer
	return w
}

// rest blocks until there is cause for passes, and reports whether that is the
// schedule. A wake is cause only if it brings other content than the last passes
// had: a Git host announces upkeep's own pushes too.
func (l *loop) rest(ctx context.Context, until time.Time, wake <-chan struct{}, content string) (scheduled bool) {
	const calm = time.Second // after a wake that brought nothing
	due, heeded := time.After(time.Until(until)), wake
	var calmed <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false
		case <-l.Git.Back():
			return false
		case <-due:
			l.Git.FetchSince(ctx, until) // If it fails, drift is put back from the last tip.
			return true
		case <-calmed:
			heeded = wake
		case <-heeded:
			if _ = l.Git.Fetch(ctx); l.Git.Tip().Content() != content {
				return false
			}
			heeded, calmed = nil, time.After(calm)
		}
	}
}

// complain warns of an error unless it is the same as the last.
func (o Options) complain(last *string, err error) {
	if err == nil {
		*last = ""
	} else if err.Error() != *last {
		*last = err.Error()
		o.tell(format.Progress{Kind: format.Warning, Text: *last})
	}
}
