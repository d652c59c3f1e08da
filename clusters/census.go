package clusters

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// CurrentContext returns the context that kubectl would use.
func CurrentContext(kubeconfig string) (string, error) {
	name, err := kube.CurrentContext(kubeconfig)
	if err != nil {
		return "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	if name == "" {
		return "", errors.New("the kubeconfig has no current context; name one with --context, or pass the right --kubeconfig")
	}
	return name, nil
}

// Census reads what a cluster runs, and what upkeep remembers there. It only
// reads, and what the credentials may not read is listed instead of being an error.
func (c *Cluster) Census(ctx context.Context) (state.Census, error) {
	census, err := observe.Census(ctx, c.client)
	if err == nil {
		if census.Journal, census.Inventories, err = journal.Load(ctx, c.client); apierrors.IsForbidden(err) {
			census.Forbidden, err = append(census.Forbidden, "upkeep's records in "+state.Namespace), nil
		}
	}
	return census, c.unreachable(err)
}
