// Package driver carries out one task of a rollout: it drains a node, has a
// command, a Job or a controller change a version, or waits for the outcome.
//
// Start at [Do]. What a driver reports is never the last word: only the cluster
// can meet a goal. Every task may be stopped anywhere and resumed elsewhere.
package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/drain"
	"github.com/upkeep-sh/upkeep/clusters/internal/driver/internal/kubeadm"
	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A task is one attempt at a step's work.
type task struct {
	state.Work
	step   state.Step
	client *kube.Client
	report func(string)
}

// lost is the failure of a command that is over, with no record of how it ended.
type lost struct{ format.Finding }

func (l lost) Unwrap() error { return l.Finding }

// Do performs a step's Work, and tells report what it is doing. A task that
// fails has a Failure in its result. An error means that ctx cut it short.
func Do(ctx context.Context, client *kube.Client, step state.Step, report func(string)) (state.Result, error) {
	var last string
	t := &task{Work: *step.Work, step: step, client: client, report: func(text string) {
		if text != last {
			last = text
			report(format.OneLine(text))
		}
	}}
	err := t.perform(ctx)
	switch {
	case err == nil:
		return state.Result{}, nil
	case ctx.Err() != nil:
		return state.Result{}, ctx.Err()
	}
	return state.Result{Failure: t.failure(err), Lost: errors.As(err, new(lost))}, nil
}

func (t *task) perform(ctx context.Context) error {
	switch t.Task {
	case state.Before, state.Grow, state.Drive, state.Shrink, state.Withdraw:
		return t.run(ctx)
	case state.Drain:
		return t.drain(ctx)
	case state.Fill, state.Arrive:
		return t.arrive(ctx)
	case state.Uncordon:
		return t.uncordon(ctx)
	}
	return format.Finding{Message: fmt.Sprintf("the task %q is unknown to this version of upkeep", t.Task), Remedy: "run the version that began the rollout"}
}

func (t *task) run(ctx context.Context) error {
	if len(t.Run.Command) > 0 {
		return t.command(ctx)
	}
	objects, job := split(t.Run)
	if t.Run.Kubeadm != nil {
		job = kubeadm.Job(*t.Run.Kubeadm, t.Phase)
	}
	target, err := t.client.In(t.Run.Context)
	if err == nil {
		err = t.apply(ctx, target, objects)
	}
	if err != nil || job == nil {
		return err
	}
	return t.job(ctx, target, job)
}

func (t *task) drain(ctx context.Context) error {
	// Without its controllers, a cluster neither replaces an evicted pod nor stops sending it traffic.
	unmet, err := t.poll(ctx, func(ctx context.Context) (string, error) {
		control, _, err := observe.Control(ctx, t.client)
		return control.Problem, err
	})
	if err != nil {
		return err
	}
	if unmet != "" {
		return format.Finding{Message: t.Node + " was not drained, because the control plane is unwell: " + unmet, Remedy: "restore the control plane's health"}
	}
	return drain.Drain{
		Client: t.client, Node: t.Node, Policy: t.Work.Drain, Deadline: t.step.Deadline,
		Report: t.report, Self: drain.Self(), Resumed: t.step.Resumed, Replaceable: t.step.Replaceable,
	}.Do(ctx)
}

func (t *task) uncordon(ctx context.Context) error {
	t.report("uncordoning " + t.Node)
	// A node that has arrived at the last moment is not to stay out for one lost request.
	deadline := time.Now().Add(max(time.Until(t.step.Deadline), grace))
	return kube.Persist(ctx, deadline, func(ctx context.Context) error { return drain.Uncordon(ctx, t.client, t.Node) })
}

func (t *task) arrive(ctx context.Context) error {
	settled, err := t.settling()
	if err != nil {
		return err
	}
	unmet, err := t.await(ctx, wait{goal: t.Goal, until: t.step.Deadline, also: settled})
	switch {
	case err != nil:
		return err
	case unmet != "" && t.Task == state.Fill:
		return format.Finding{
			Message: fmt.Sprintf("the resize reported success, but after %s the pool has not grown: %s", t.timeout(), unmet),
			Remedy:  "check the provider's quota and events, and that new nodes match the pool's selector",
		}
	case unmet != "" && settled != nil:
		return format.Finding{
			Message: fmt.Sprintf("the driver's manifests were applied, but after %s the cluster has not followed: %s", t.timeout(), unmet),
			Remedy:  "read the status and events of " + refOf(t.Run.Objects[0]).String() + ", and check that its controller runs; if it only needs longer, raise the driver's timeout",
		}
	case unmet != "":
		return format.Finding{
			Message: fmt.Sprintf("the driver reported success, but after %s the cluster does not show it: %s", t.timeout(), unmet),
			Remedy:  "check that the driver changes what is named here, and that it is running; if it only needs longer, raise its timeout",
		}
	case t.Node == "":
		return nil
	}
	if err := t.uncordon(ctx); err != nil {
		return err
	}
	return t.awaitEvicted(ctx)
}

// awaitEvicted waits for the evicted workloads to be as ready as they were.
func (t *task) awaitEvicted(ctx context.Context) error {
	for _, workload := range t.Evicted {
		var live *unstructured.Unstructured
		unmet, err := t.poll(ctx, func(ctx context.Context) (unmet string, err error) {
			unmet, live, err = drain.Shortfall(ctx, t.client, workload)
			return unmet, err
		})
		if err != nil {
			return err
		}
		if unmet == "" {
			continue
		}
		f := format.Finding{
			Reason: format.DrainFailed, Message: fmt.Sprintf("%s is back, but its evicted pods are not: %s", t.Node, unmet),
			Remedy: fmt.Sprintf("read kubectl -n %s describe %s %s", workload.Namespace, workload.Kind, workload.Name),
		}
		if cause, remedy, found := health.Diagnose(ctx, t.client, live); found {
			f.Message, f.Remedy = f.Message+"; "+cause, remedy
		}
		return f
	}
	return nil
}

// failure turns an error into what the journal and Git will hold.
func (t *task) failure(err error) *state.Failure {
	f := &state.Failure{Action: t.step.Action, Inputs: t.step.Inputs}
	if !errors.As(err, &f.Finding) {
		f.Message, f.Remedy = kube.Explain(err)
		if kube.Answered(err) {
			f.Message, f.Remedy = "the API server answers: "+err.Error(), "check the control plane's health, and the permission, policy or webhook that the message names"
		}
		if t.Node != "" {
			f.Message = t.Node + ": " + f.Message
		}
	}
	switch {
	case f.Reason != "":
	case t.Task == state.Drain, t.Task == state.Uncordon:
		f.Reason = format.DrainFailed
	default:
		f.Reason = format.DriverFailed
	}
	if t.Node != "" {
		f.Culprit = state.Ref{Kind: "Node", Name: t.Node}
	}
	f.Subject, f.Message = t.step.Subject, format.OneLine(f.Message)
	return f
}

// timeout gives 5m for 5m0s.
func (t *task) timeout() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(t.Timeout.String())
}

// where is " on NODE", for a task that has one.
func (t *task) where() string {
	if t.Node == "" {
		return ""
	}
	return " on " + t.Node
}
