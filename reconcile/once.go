package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/reconcile/internal/worker"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Report is how a pass over the fleet ended.
type Report struct {
	// Statuses has one entry for each cluster, by name.
	Statuses []format.Status
	// Errors are what went wrong that no status tells of, such as a failed push.
	Errors []error
}

// Once pulls, and works until each cluster is current, must wait or has failed.
// When ctx ends, steps stay in hand for the next pass, and Once still reports.
// An error means that nothing could be done.
func Once(ctx context.Context, o Options) (Report, error) {
	l, names, err := open(ctx, o, func(git *relay.Relay) ([]string, error) {
		if err := git.Fetch(ctx); err != nil {
			return nil, err
		}
		return choose(git.Tip(), o)
	})
	if err != nil {
		return Report{}, err
	}
	statuses, errs := l.passes(ctx, names)
	var report Report
	for i, err := range errs {
		if errors.Is(err, worker.ErrUnmanaged) {
			o.tell(format.Progress{Cluster: names[i], Kind: format.Notice, Text: err.Error()})
			continue
		}
		report.Statuses = append(report.Statuses, statuses[i])
		if err != nil {
			report.Errors = append(report.Errors, fmt.Errorf("%s: %w", names[i], err))
		}
	}
	if err := l.close(); err != nil {
		report.Errors = append(report.Errors, err)
	}
	// Only now do the statuses have the history and numbers of their commits.
	for i, s := range report.Statuses {
		committed, _ := l.Git.Tip().Status(s.Cluster)
		report.Statuses[i].LastEvent, report.Statuses[i].History = committed.LastEvent, committed.History
	}
	if note := checkoutNote(o, l.Git.Tip()); note != "" {
		o.tell(format.Progress{Kind: format.Notice, Text: note})
	}
	return report, nil
}

// checkoutNote says how a person's checkout differs from its origin, which is what upkeep has worked on.
func checkoutNote(o Options, tip *source.Snapshot) string {
	switch head := source.CheckedOut(o.Source); {
	case head == "" || head == tip.Commit():
		return ""
	case !tip.Contains(head):
		return fmt.Sprintf("upkeep worked from origin, whose branch lacks this checkout's commit %.12s; push or merge that to have it acted on", head)
	}
	return "origin is ahead of this checkout; run git pull before upkeep status, log or plan"
}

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
