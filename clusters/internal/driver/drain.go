package driver

import (
	"context"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/drain"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/source/format"
)

// drain empties the node, once the control plane is well.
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
