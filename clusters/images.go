package clusters

import (
	"context"

	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// SystemPulls lists the images of the pods in kube-system, once for each workload.
func (c *Cluster) SystemPulls(ctx context.Context) ([]state.Pull, error) {
	pulls, err := observe.SystemPulls(ctx, c.client)
	return pulls, c.unreachable(err)
}

// ObservedPulls lists the images of a component that another tool runs.
func (c *Cluster) ObservedPulls(ctx context.Context, component format.Component) ([]state.Pull, error) {
	pulls, err := observe.ObservedPulls(ctx, c.client, component)
	return pulls, c.unreachable(err)
}

// PullSecrets returns the Docker configurations that a pod and its ServiceAccount
// name. What is about to be applied counts beside what the cluster has.
func (c *Cluster) PullSecrets(ctx context.Context, pull state.Pull, coming []state.Manifest) ([][]byte, error) {
	configs, err := observe.PullSecrets(ctx, c.client, pull, coming)
	return configs, c.unreachable(err)
}
