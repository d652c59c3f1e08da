package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile/internal/worker"
	"github.com/upkeep-sh/upkeep/source/format"
)

// passes gives each cluster a pass, and another whenever one of an earlier wave
// has made way for it. It ends when none is at work and none has cause to be.
func (l *loop) passes(ctx context.Context, names []string) ([]format.Status, []error) {
	statuses, errs := make([]format.Status, len(names)), make([]error, len(names))
	workers, queued := make([]*worker.Worker, len(names)), map[int]bool{}
	ended, busy := make(chan int), 0
	start := func(i int) {
		busy++
		delete(queued, i)
		go func() {
			statuses[i], errs[i] = workers[i].Pass(ctx)
			ended <- i
		}()
	}
	for i, name := range names {
		workers[i] = worker.New(l.Shared, name)
		start(i)
	}
	for moved := l.Git.Moved(); busy > 0; {
		select {
		case <-moved:
		case i := <-ended:
			if busy--; workers[i].Queued() {
				queued[i] = true
			}
		}
		if busy == 0 && len(queued) > 0 && ctx.Err() == nil {
			_ = l.Git.Flush(ctx) // Closing the loop tries again, and tells of the error.
		}
		moved = l.Git.Moved()
		for _, i := range slices.Sorted(maps.Keys(queued)) {
			if ctx.Err() == nil && workers[i].WaveMoved(ctx) {
				start(i)
			}
		}
	}
	return statuses, errs
}
