package relay

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Serve fetches and pushes as asked, and tries again what has failed, until stop
// is closed or ctx ends. A stop cuts a fetch short, and lets a push finish.
func (r *Relay) Serve(ctx context.Context, stop <-chan struct{}) {
	fetching, cancel := context.WithCancel(ctx)
	var both sync.WaitGroup
	both.Go(func() { r.serveFetches(fetching) })
	both.Go(func() { r.servePushes(ctx, stop) })
	select {
	case <-stop:
	case <-ctx.Done():
	}
	cancel()
	both.Wait()
}

// serveFetches does not leave a failure to the schedule, which may come round
// only after the window that the fetch was for has closed.
func (r *Relay) serveFetches(ctx context.Context) {
	for retry := (backoff{first: time.Second}); ; {
		select {
		case <-ctx.Done():
			return
		case <-r.failed:
			if retry.due == nil {
				retry.fail()
			}
			continue
		case <-r.refresh:
		case <-retry.due:
			if r.Health().FetchFault == "" { // Another's fetch has worked.
				retry.reset()
				continue
			}
			retry.due = nil
		}
		if r.Fetch(ctx) == nil {
			retry.reset()
		}
	}
}

// pace is the least time between two pushes in the background. A chain of quick
// steps then shares a few, and leaves the branch to other writers in between.
const pace = time.Second

func (r *Relay) servePushes(ctx context.Context, stop <-chan struct{}) {
	submitted := r.submitted
	var paced <-chan time.Time
	for retry := (backoff{first: Interval}); ; {
		select {
		case <-ctx.Done():
			return
		case <-stop:
			return
		case <-paced:
			submitted = r.submitted
			continue
		case <-submitted:
			if retry.due != nil && r.refused() {
				continue // More to push is no reason to expect another answer.
			}
		case <-retry.due:
		}
		if r.Flush(ctx) == nil {
			retry.reset()
		} else {
			retry.fail()
		}
		submitted, paced = nil, time.After(pace)
	}
}

// A backoff doubles the pause between tries, up to a minute.
type backoff struct {
	first, pause time.Duration
	due          <-chan time.Time // nil unless a try is owed
}

// fail adds jitter, or a fleet of agents would greet a returning server all at once.
func (b *backoff) fail() {
	b.pause = min(max(2*b.pause, b.first), time.Minute)
	b.due = time.After(wait.Jitter(b.pause, 0.2))
}

func (b *backoff) reset() { b.pause, b.due = 0, nil }
