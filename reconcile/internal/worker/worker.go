// Package worker keeps one cluster in step with Git.
//
// [Worker.Pass] takes turns until nothing is left to do; start at turn, in pass.go.
// A turn goes through look.go, decide.go, choose.go, journal.go, activity.go and
// facts.go, in that order, and wait.go blocks until the next.
//
// One goroutine owns all of a pass's state and every write to the journal; steps
// run beside it and send their results back.
package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Shared is what all workers have in common.
type Shared struct {
	Git        *relay.Relay
	Surveyor   survey.Surveyor
	Kubeconfig string
	// Identity is this reconciler's name in journals and Leases.
	Identity string
	// Patience is how long a cluster may be unreachable before that is committed.
	Patience time.Duration
	// Allowed are the beginnings of the commands that drivers may run.
	Allowed []string
	// Chosen reports whether a cluster's labels make it this reconciler's.
	Chosen   func(format.Cluster) bool
	Progress func(format.Progress)
	Events   *EventWriter

	mu     sync.Mutex
	latest *survey.Roster
}

// A Worker looks after one cluster, one pass at a time.
type Worker struct {
	*Shared
	name  string
	ticks chan struct{}

	ticking sync.Mutex // so that no tick is lost to a retirement
	retired bool

	conn        *clusters.Cluster
	context     string // the kubeconfig context of conn
	vouched     string // the journal's commit, once it is known not to be ahead of ours
	finished    string // the content of the tip that has had its superseded pass
	awaySince   time.Time
	backoffs    map[format.Subject]backoff
	lastSummary string
	waiting     waiting
	wake        time.Time // when a wait or a soak ends

	told   *format.Status // at the end of the last pass whose outcome counts
	events eventQueue

	serving  bool // so that it listens between passes too
	listener listener
	caughtUp string // the journal's version for which Git has been fetched
}

// New returns a worker for the named cluster.
func New(shared *Shared, name string) *Worker {
	return &Worker{Shared: shared, name: name, ticks: make(chan struct{}, 1), backoffs: map[format.Subject]backoff{}}
}

var (
	// ErrUnmanaged means that the cluster's file is gone, or its labels are no longer chosen.
	ErrUnmanaged = errors.New("no longer managed by this upkeep; nothing in the cluster is deleted")

	errStopped = errors.New("stopped before the cluster had been read; nothing in it was changed")
)

// Pass works until the cluster is current, must wait or has failed, submits its
// status, and returns it. An error means that there is nothing new to say of the cluster.
func (w *Worker) Pass(ctx context.Context) (format.Status, error) {
	if w.told == nil {
		recorded, _ := w.Git.Tip().Status(w.name)
		w.told = &recorded
	}
	w.waiting, w.wake = waiting{}, time.Time{}
	p := newPass(w)
	facts, err := p.run(ctx)

	unmanaged := errors.Is(err, ErrUnmanaged)
	if w.serving && !unmanaged {
		w.listen(ctx)
	} else {
		w.stopListening()
	}
	// The holder of the Lease speaks for the cluster.
	speaks := err == nil && w.lasting(facts) && !p.locked
	if speaks {
		w.Git.Submit(facts)
	}
	if unmanaged || len(facts.Trouble) > 0 {
		w.conn = nil // The kubeconfig may have been mended by the next pass.
	}
	if p.superseded && ctx.Err() == nil {
		w.finished = p.content
		return w.Pass(ctx)
	}

	previous, _ := w.Git.Tip().Status(w.name)
	switch {
	case errors.Is(err, errMidHop):
		return previous, nil
	case unmanaged:
		w.told = nil
		w.say(format.WholeCluster, format.Released, "")
		return previous, err
	case err != nil:
		return previous, err
	}
	s := status.Compose(previous, facts)
	w.tell(format.Progress{Cluster: w.name, Kind: format.Looked, Look: &format.Look{Cluster: p.cluster, Status: s, At: facts.Now, Final: true}})
	if speaks {
		w.reportTrouble(s, facts)
	}
	if p.locked {
		w.wake = time.Now() // A standby waits for the Lease again, whatever its schedule.
	} else if len(facts.Trouble) == 0 {
		w.wake = format.Sooner(p.plan.Wake, status.SoakEnds(p.cluster, s, facts.Looked))
	}
	return s, nil
}
