package worker

import (
	"context"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An EventWriter repeats journalled events as Kubernetes Events, beside the passes.
// Git has the record, so an Event that cannot be written is let go.
type EventWriter struct {
	ctx     context.Context
	abandon context.CancelFunc
	busy    sync.WaitGroup
}

// NewEventWriter returns one that works until Close.
func NewEventWriter() *EventWriter {
	e := &EventWriter{}
	e.ctx, e.abandon = context.WithCancel(context.Background())
	return e
}

// Close gives the Events in hand a moment. The passes must have ended.
func (e *EventWriter) Close() {
	defer e.abandon()
	defer time.AfterFunc(3*time.Second, e.abandon).Stop()
	e.busy.Wait()
}

// An eventQueue is one cluster's Events. It has a goroutine while it has any.
type eventQueue struct {
	mu      sync.Mutex
	waiting []queuedEvent
	failed  bool // belongs to that goroutine
}

type queuedEvent struct {
	format.Event
	conn *clusters.Cluster
}

func (w *Worker) queueEvent(e format.Event) {
	const most = 500
	q, next := &w.events, queuedEvent{e, w.conn}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == most {
		return
	}
	if q.waiting = append(q.waiting, next); len(q.waiting) == 1 {
		w.Events.busy.Go(func() { w.writeEvents(next) })
	}
}

func (w *Worker) writeEvents(next queuedEvent) {
	for q, ctx := &w.events, w.Events.ctx; ; {
		err := next.conn.Announce(ctx, next.Event)
		if err != nil && !q.failed {
			w.say(format.WholeCluster, format.Warning, "a Kubernetes Event was not written, which holds nothing up: "+err.Error())
		}
		q.failed = err != nil

		q.mu.Lock()
		if q.waiting = q.waiting[1:]; len(q.waiting) == 0 || ctx.Err() != nil {
			q.waiting = nil
			q.mu.Unlock()
			return
		}
		next = q.waiting[0]
		q.mu.Unlock()
	}
}
