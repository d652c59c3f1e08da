package driver

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/drain"
	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// arrive waits for the goal. It then puts the node, if there is one, back in service.
func (t *task) arrive(ctx context.Context) error {
	settled, err := t.settling()
	if err != nil {
		return err
	}
	unmet, err := t.await(ctx, wait{goal: t.Goal, until: t.step.Deadline, also: settled})
	switch {
	case err != nil:
		return err
	case unmet != "":
		return t.notArrived(unmet, settled != nil)
	case t.Node == "":
		return nil
	}
	if err := t.uncordon(ctx); err != nil {
		return err
	}
	return t.awaitEvicted(ctx)
}

// notArrived is the failure of a goal that is unmet at the deadline. applied means that the driver is manifests.
func (t *task) notArrived(unmet string, applied bool) format.Finding {
	switch {
	case t.Task == state.Fill:
		return format.Finding{
			Message: fmt.Sprintf("the resize reported success, but after %s the pool has not grown: %s", kube.Duration(t.Timeout), unmet),
			Remedy:  "check the provider's quota and events, and that new nodes match the pool's selector",
		}
	case applied:
		return format.Finding{
			Message: fmt.Sprintf("the driver's manifests were applied, but after %s the cluster has not followed: %s", kube.Duration(t.Timeout), unmet),
			Remedy:  "read the status and events of " + refOf(t.Run.Objects[0]).String() + ", and check that its controller runs; if it only needs longer, raise the driver's timeout",
		}
	}
	return format.Finding{
		Message: fmt.Sprintf("the driver reported success, but after %s the cluster does not show it: %s", kube.Duration(t.Timeout), unmet),
		Remedy:  "check that the driver changes what is named here, and that it is running; if it only needs longer, raise its timeout",
	}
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
