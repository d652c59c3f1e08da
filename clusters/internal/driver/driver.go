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

	"github.com/upkeep-sh/upkeep/clusters/internal/driver/internal/kubeadm"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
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

// where is " on NODE", for a task that has one.
func (t *task) where() string {
	if t.Node == "" {
		return ""
	}
	return " on " + t.Node
}
