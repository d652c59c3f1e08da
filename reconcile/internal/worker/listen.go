package worker

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/ledger"
	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A listener watches the journal for pause, resume and retry. It only makes them
// prompt: what keeps a step from starting after a pause is the conditional write.
// It also hears another upkeep begin work, for which this one then stands by.
type listener struct {
	conn *clusters.Cluster
	stop context.CancelFunc

	mu    sync.Mutex
	heard string // the journal's version that last caused a tick
	rival bool   // another upkeep had a step in hand
}

// listen watches the cluster that the worker is connected to, until [Worker.stopListening].
func (w *Worker) listen(ctx context.Context) {
	l := &w.listener
	if l.conn == w.conn || w.conn == nil {
		return
	}
	w.stopListening()
	ctx, l.stop = context.WithCancel(ctx)
	l.conn = w.conn
	go l.conn.Watch(ctx, func(j state.Journal) {
		l.mu.Lock()
		defer l.mu.Unlock()
		// Once only: a cluster that is in trouble leaves a command unheard for long.
		if len(ledger.Unheard(j)) > 0 && l.heard != j.Stored.ResourceVersion {
			l.heard = j.Stored.ResourceVersion
			w.Tick()
		}
		rival := slices.ContainsFunc(slices.Collect(maps.Values(j.InHand)), func(step state.InHand) bool { return step.By != w.Identity })
		if rival && !l.rival {
			w.Tick()
		}
		l.rival = rival
	})
}

func (w *Worker) stopListening() {
	if l := &w.listener; l.conn != nil {
		l.stop()
		l.conn = nil
	}
}

// catchUp fetches before a resume or a retry is acted on, since the revert or
// the fix has often been merged just before. It reports whether it has tried.
func (p *pass) catchUp(ctx context.Context, j state.Journal, since time.Time) bool {
	if p.caughtUp == j.Stored.ResourceVersion || !slices.ContainsFunc(ledger.Unheard(j), func(c format.Command) bool { return c != format.PauseCommand }) {
		return false
	}
	p.caughtUp = j.Stored.ResourceVersion
	fetched := make(chan struct{})
	go func() {
		defer close(fetched)
		p.Git.FetchSince(ctx, since)
	}()
	select {
	case <-fetched:
	case <-time.After(2 * relay.Interval): // A server that hangs is as good as down.
	}
	return true
}

// request is who asked for a subject's change. What a pause calls off is put down to its author.
func (p *pass) request(subject format.Subject) format.Request {
	request := p.survey.Request(subject)
	if pause := p.survey.Seen.Journal.Pause; pause != nil && subject == format.WholeCluster {
		request.By = pause.By
	}
	return request
}
