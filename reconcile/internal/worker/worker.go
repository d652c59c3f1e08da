// Package worker keeps one cluster in step with Git.
//
// Start at [Worker.Pass]. One goroutine owns all of a pass's state and every
// write to the journal; steps run beside it and send their results back.
package worker

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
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
	// Heralds writes the Kubernetes Events.
	Heralds *Heralds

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

	conn      *clusters.Cluster
	context   string // the kubeconfig context of conn
	vouched   string // the journal's commit, once it is known not to be ahead of ours
	finished  string // the content of the tip that has had its superseded pass
	awaySince time.Time
	backoffs  map[format.Subject]backoff
	lastWord  string
	waiting   waiting
	wake      time.Time // when a wait or a soak ends

	told   *format.Status // at the end of the last pass whose outcome counts
	herald herald

	serving  bool // so that it listens between passes too
	listener listener
	caughtUp string // the journal's version for which Git has been fetched
}

// A backoff spaces out the tries of a step that has failed.
type backoff struct {
	inputs string
	pause  time.Duration
	until  time.Time
}

// New returns a worker for the named cluster.
func New(shared *Shared, name string) *Worker {
	return &Worker{Shared: shared, name: name, ticks: make(chan struct{}, 1), backoffs: map[format.Subject]backoff{}}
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
		word := s.Summary
		if err != nil {
			word = err.Error()
		} else if !strings.HasPrefix(word, string(s.Phase)) {
			word = string(s.Phase) + ": " + word
		}
		if word != w.lastWord {
			w.lastWord = word
			if !errors.Is(err, ErrUnmanaged) && (err != nil || s.Phase.Troubled()) {
				w.say(format.WholeCluster, format.Warning, word)
			} else {
				w.say(format.WholeCluster, format.Notice, word)
			}
		}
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
		if w.Stirred(ctx) {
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

var (
	// ErrUnmanaged means that the cluster's file is gone, or its labels are no longer chosen.
	ErrUnmanaged = errors.New("no longer managed by this upkeep; nothing in the cluster is deleted")

	errStopped   = errors.New("stopped before the cluster had been read; nothing in it was changed")
	errContended = format.Finding{
		Subject: format.WholeCluster, Reason: format.ApplyFailed,
		Message: "every write to Secret " + state.Namespace + "/journal meets a conflict",
		Remedy:  "stop whatever else writes to that Secret; if upkeep did not make it, delete it",
	}
)

// Pass works until the cluster is current, must wait or has failed, submits its
// status, and returns it. An error means that there is nothing new to say of the cluster.
func (w *Worker) Pass(ctx context.Context) (format.Status, error) {
	for {
		w.waiting, w.wake = waiting{}, time.Time{}
		if w.told == nil {
			recorded, _ := w.Git.Tip().Status(w.name)
			w.told = &recorded
		}
		p := newPass(w)
		facts, err := p.run(ctx)
		if w.serving && !errors.Is(err, ErrUnmanaged) {
			w.listen(ctx)
		} else {
			w.deafen()
		}
		// The holder of the Lease speaks for the cluster.
		speaks := err == nil && w.lasting(facts) && !p.locked
		if speaks {
			w.Git.Submit(facts)
		}
		if errors.Is(err, ErrUnmanaged) || len(facts.Trouble) > 0 {
			w.conn = nil // The kubeconfig may have been mended by the next pass.
		}
		if p.superseded && ctx.Err() == nil {
			w.finished = p.content
			continue
		}
		previous, _ := w.Git.Tip().Status(w.name)
		switch {
		case errors.Is(err, errMidHop):
			return previous, nil
		case errors.Is(err, ErrUnmanaged):
			w.told = nil
			w.say(format.WholeCluster, format.Released, "")
			return previous, err
		case err != nil:
			return previous, err
		}
		s := status.Compose(previous, facts)
		w.Tell(format.Progress{Cluster: w.name, Kind: format.Looked, Look: &format.Look{Cluster: p.cluster, Status: s, At: facts.Now, Final: true}})
		if speaks {
			w.reportTurn(s, facts)
		}
		if len(facts.Trouble) == 0 {
			w.wake = format.Sooner(p.plan.Wake, status.SoakEnds(p.cluster, s, facts.Looked))
		}
		if p.locked {
			w.wake = time.Now() // A standby waits for the Lease again, whatever its schedule.
		}
		return s, nil
	}
}

// lasting keeps a short outage out of Git.
func (w *Worker) lasting(facts status.Facts) bool {
	if len(facts.Trouble) == 0 || facts.Trouble[0].Reason != format.Unreachable {
		w.awaySince = time.Time{}
		return true
	}
	if w.awaySince.IsZero() {
		w.awaySince = facts.Now
	}
	return facts.Now.Sub(w.awaySince) >= w.Patience
}

func (w *Worker) say(subject format.Subject, kind format.ProgressKind, text string) {
	w.Tell(format.Progress{Cluster: w.name, Subject: subject, Kind: kind, Text: text})
}
