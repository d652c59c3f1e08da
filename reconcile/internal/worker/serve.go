package worker

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Serve makes a pass for each tick, for each pause, resume and retry, and whenever
// a wait may be over, until ctx ends or the cluster is no longer managed.
func (w *Worker) Serve(ctx context.Context) {
	w.serving = true
	w.reportLastKnown() // so that a first pass that never ends is missed
	for w.rest(ctx) {
		s, err := w.Pass(ctx)
		if ctx.Err() != nil {
			return
		}
		w.summarize(s, err)
		if errors.Is(err, ErrUnmanaged) && w.retire() {
			return
		}
		if !w.awaySince.IsZero() && time.Since(w.awaySince) < 2*w.Patience {
			w.wake = time.Now().Add(w.Patience / 4) // so that it is recorded on time, whatever the schedule
		}
	}
}

// rest blocks until there is cause for a pass, and reports whether there is.
func (w *Worker) rest(ctx context.Context) bool {
	var alarm <-chan time.Time
	if !w.wake.IsZero() {
		alarm = time.After(time.Until(w.wake))
	}
	for {
		moved := w.Git.Moved()
		if w.WaveMoved(ctx) {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-w.ticks:
			return true
		case <-alarm:
			w.Git.FetchSince(ctx, w.wake) // A freeze or a canary's failure may have come since.
			return true
		case <-moved:
		}
	}
}

// Tick asks [Worker.Serve] for a pass, or a pass under way to look again. It
// reports whether the worker still serves.
func (w *Worker) Tick() bool {
	w.ticking.Lock()
	defer w.ticking.Unlock()
	select {
	case w.ticks <- struct{}{}:
	default:
	}
	return !w.retired
}

// retire reports whether it could, which is unless a tick has come meanwhile.
func (w *Worker) retire() bool {
	w.ticking.Lock()
	defer w.ticking.Unlock()
	w.retired = len(w.ticks) == 0
	return w.retired
}

// summarize says how a pass ended, unless the one before ended the same way.
func (w *Worker) summarize(s format.Status, err error) {
	text, kind := s.Summary, format.Notice
	if err != nil {
		text = err.Error()
	} else if !strings.HasPrefix(text, string(s.Phase)) {
		text = string(s.Phase) + ": " + text
	}
	if !errors.Is(err, ErrUnmanaged) && (err != nil || s.Phase.Troubled()) {
		kind = format.Warning
	}
	if text != w.lastSummary {
		w.lastSummary = text
		w.say(format.WholeCluster, kind, text)
	}
}
