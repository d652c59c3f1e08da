package worker

import (
	"context"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Heralds write Kubernetes Events beside the passes. Git has the record, so an
// Event that cannot be written is let go.
type Heralds struct {
	ctx     context.Context
	abandon context.CancelFunc
	busy    sync.WaitGroup
}

// NewHeralds returns heralds that work until Close.
func NewHeralds() *Heralds {
	h := &Heralds{}
	h.ctx, h.abandon = context.WithCancel(context.Background())
	return h
}

// Close gives the Events in hand a moment. The passes must have ended.
func (h *Heralds) Close() {
	defer h.abandon()
	defer time.AfterFunc(3*time.Second, h.abandon).Stop()
	h.busy.Wait()
}

// A herald is one cluster's queue of Events, which is at work while it has any.
type herald struct {
	mu     sync.Mutex
	queue  []proclamation
	failed bool // belongs to the one at work
}

type proclamation struct {
	conn  *clusters.Cluster
	event format.Event
}

func (w *Worker) announce(e format.Event) {
	const most = 500
	h := &w.herald
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.queue) == most {
		return
	}
	if h.queue = append(h.queue, proclamation{w.conn, e}); len(h.queue) == 1 {
		first := h.queue[0]
		w.Heralds.busy.Go(func() { w.proclaim(first) })
	}
}

func (w *Worker) proclaim(next proclamation) {
	for h, ctx := &w.herald, w.Heralds.ctx; ; {
		err := next.conn.Announce(ctx, next.event)
		if err != nil && !h.failed {
			w.say(format.WholeCluster, format.Warning, "a Kubernetes Event was not written, which holds nothing up: "+err.Error())
		}
		h.failed = err != nil

		h.mu.Lock()
		if h.queue = h.queue[1:]; len(h.queue) == 0 || ctx.Err() != nil {
			h.queue = nil
			h.mu.Unlock()
			return
		}
		next = h.queue[0]
		h.mu.Unlock()
	}
}
