package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// ErrRefused marks a push that the repository said no to although nobody else
// had pushed: a hook, a protected branch, or no permission to write.
var ErrRefused = errors.New("push refused")

const (
	maxAttempts = 100
	// A server words a rival's lock on the branch like any other refusal, and
	// the tip moves only when the rival is done. So a no must be heard again.
	maxAttemptsOnOneTip = 3
)

// push calls build on the newest known tip, pushes the commits that it
// returns, and returns the tip afterwards. It never forces, and with no
// commits it sends nothing. [Repository.Record] says when build is called again.
func (r *Repository) push(ctx context.Context, build func(tip *Snapshot) ([]statusCommit, error)) (*Snapshot, error) {
	if r.pushing.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer r.pushing.Release(1)
	tip, fresh := r.tip.Load(), false
	if tip == nil || tip.pruned() {
		var err error
		if tip, err = r.Fetch(ctx); err != nil {
			return nil, err
		}
		fresh = true
	}
	for attempt, onThisTip := 0, 0; attempt < maxAttempts; attempt++ {
		commits, err := build(tip)
		if err == nil && len(commits) > 0 && tip.home.name != "" && !fresh {
			// On one branch, a stale push fails and so brings news of a pause or a
			// revert. On two it would succeed, even to a branch that has been given up.
			if tip, err = r.Fetch(ctx); err == nil {
				commits, err = build(tip)
			}
		}
		if err != nil {
			return nil, err
		}
		if len(commits) == 0 {
			return tip, nil
		}
		update, err := r.draft(tip, commits)
		if err != nil {
			return nil, err
		}
		started := time.Now()
		pushed, failure := r.send(ctx, tip, update)
		if failure == nil {
			return pushed, nil
		}
		refusal, refused := errors.AsType[*branch.Refusal](failure)
		if refused {
			failure = fmt.Errorf("%w by %s: %s; %s", ErrRefused, r.own.branch, refusal.Cause, tip.home.remedy())
			if refusal.Final {
				return nil, failure
			}
		}
		if err := backOff(ctx, attempt, time.Since(started)); err != nil {
			return nil, err
		}
		if tip, err = r.Fetch(ctx); err != nil {
			return nil, err
		}
		fresh = true
		if tip.keeper().id() != update.Old || errors.Is(failure, branch.ErrMoved) {
			onThisTip = 0
		} else if onThisTip++; onThisTip == maxAttemptsOnOneTip || errors.Is(failure, branch.ErrStalled) {
			return nil, failure
		}
	}
	return nil, fmt.Errorf("push to %s: others pushed first %d times in a row; let fewer reconcilers share the branch", r.own.branch, maxAttempts)
}

// pruned reports whether git gc has removed a tip, as it may after a force-push.
func (s *Snapshot) pruned() bool {
	return slices.ContainsFunc(s.lines(), func(line *Snapshot) bool {
		_, err := line.history.objects.Read(line.commit.Hash)
		return errors.Is(err, objects.ErrMissing)
	})
}

// send pushes an update that was built on tip, and returns the newest known tip after it.
func (r *Repository) send(ctx context.Context, tip *Snapshot, u branch.Update) (*Snapshot, error) {
	if r.talking.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer r.talking.Release(1)
	latest := cmp.Or(r.tip.Load(), tip) // A fetch may have come between.
	if latest.home.name != tip.home.name || latest.home.closed != nil || latest.keeper().id() != u.Old {
		return nil, branch.ErrMoved
	}
	to, err := r.line(latest.home.name)
	if err == nil {
		err = to.branch.Push(ctx, u)
	}
	if err != nil {
		return nil, err
	}
	pushed, err := to.snapshot(u.New, r.root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.own.branch, err)
	}
	next := pushed
	if latest.home.name != "" {
		next = latest.clone()
		next.home.tip = pushed
	} else {
		next.doubt, next.home = latest.doubt, latest.home // Status commits change neither.
	}
	r.tip.Store(next)
	return next, nil
}

// backOff waits for a random part of a window that doubles with each attempt.
// The window starts at the length of an attempt, which is how long rivals
// must stay apart.
func backOff(ctx context.Context, attempt int, took time.Duration) error {
	window := min(max(took, 5*time.Millisecond)<<min(attempt, 6), 5*time.Second)
	select {
	case <-time.After(rand.N(window)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
