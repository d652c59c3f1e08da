package driver

import (
	"cmp"
	"context"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

const (
	// pollInterval is the time between two looks at what cannot be watched.
	pollInterval = time.Second
	// lookTimeout makes a control plane that hangs count as one that is away.
	lookTimeout = 15 * time.Second
	// grace is how long the cluster has to show that a driver which seemed to fail has worked.
	grace = 30 * time.Second
)

// A check says what is still missing, or "" if nothing is.
type check func(context.Context) (unmet string, err error)

// poll repeats a check until nothing is missing or the deadline has passed.
func (t *task) poll(ctx context.Context, look check) (unmet string, err error) {
	return t.repeat(ctx, look, kube.NewBackoff().Wait)
}

// repeat is poll with pauses of the caller's choosing.
func (t *task) repeat(ctx context.Context, look check, pause func(context.Context) bool) (unmet string, err error) {
	for {
		err = kube.Persist(ctx, t.step.Deadline, func(ctx context.Context) (err error) { unmet, err = look(ctx); return err })
		if err != nil || unmet == "" || time.Now().After(t.step.Deadline) {
			return unmet, err
		}
		if t.report("waiting: " + unmet); !pause(ctx) {
			return unmet, ctx.Err()
		}
	}
}

// A wait is for a goal, and optionally for one more check.
type wait struct {
	goal  state.Goal
	also  check
	until time.Time
}

// await returns what is unmet at w.until, or "" as soon as nothing is. A cluster
// that cannot be read has until the step's deadline, and one that lacks only
// steadiness may go on to prove it, however late that is.
func (t *task) await(ctx context.Context, w wait) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	nodes := watchNodes(ctx, t.client, w.goal)
	var steady streak
	for {
		late := time.Now().After(w.until)
		pause := time.Until(w.until)
		if late || w.also != nil || w.goal.Servers || w.goal.Steady || w.goal.Component != nil {
			pause = pollInterval
		}
		seen, known := nodes.current()
		if known || late {
			unmet, leaders, err := t.look(ctx, w, seen, late)
			switch {
			case err != nil && time.Now().After(t.step.Deadline), ctx.Err() != nil:
				return "", cmp.Or(ctx.Err(), err)
			case err != nil:
				cause, _ := kube.Explain(err)
				unmet, late = cause, false
			case unmet == "" && w.goal.Steady:
				if unmet = steady.extend(time.Now(), leaders); unmet == "" && !steady.proven {
					t.report("waiting for the control plane to stay healthy")
				}
			}
			switch {
			case unmet == "" && (steady.proven || !w.goal.Steady):
				return "", nil
			case unmet != "" && late:
				return unmet, nil
			case unmet != "":
				steady = streak{}
				t.report("waiting: " + unmet)
			}
		}

		changed := nodes.changed
		if known && pause == pollInterval {
			changed = nil // Busy nodes must not make the polling any faster.
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// look compares the cluster with a goal. Afresh, it does not rely on the watch,
// which cannot tell nodes that stand still from an API server that is away.
func (t *task) look(ctx context.Context, w wait, nodes []state.Node, afresh bool) (unmet string, leaders []observe.Leader, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	seen := state.Cluster{Live: true, Nodes: nodes}
	if afresh && len(w.goal.Nodes.Any) > 0 {
		seen.Nodes, err = observe.Nodes(ctx, t.client)
	}
	if err == nil && (w.goal.Servers || w.goal.Steady) {
		seen.Control, leaders, err = observe.Control(ctx, t.client)
	}
	if c := w.goal.Component; err == nil && c != nil {
		seen.Sightings = map[string]state.Sighting{}
		seen.Sightings[c.Name], err = observe.Look(ctx, t.client, *c, health.NewJudge(t.client, c.Health))
	}
	if err != nil {
		return "", nil, err
	}
	if unmet = w.goal.Unmet(seen); unmet == "" && w.also != nil {
		unmet, err = w.also(ctx)
	}
	return unmet, leaders, err
}

// unless returns the failure of a driver, unless the cluster meets the goal by
// a given time. Steadiness is left to the task that follows.
func (t *task) unless(ctx context.Context, until time.Time, failure error) error {
	if t.Goal.IsZero() {
		return failure
	}
	goal := t.Goal
	goal.Steady = false
	// Otherwise whoever watches would think that the driver is still at work.
	report := t.report
	t.report = func(text string) { report("the driver has not succeeded; in case it has worked all the same, " + text) }
	defer func() { t.report = report }()
	if unmet, err := t.await(ctx, wait{goal: goal, until: until}); unmet != "" || err != nil {
		return failure
	}
	return nil
}
