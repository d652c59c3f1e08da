package clusters

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// ID returns the UID of kube-system. It is meant as a first request, and ends
// with ctx even while client-go waits for an exec plugin.
func (c *Cluster) ID(ctx context.Context) (string, error) {
	var id string
	answered := make(chan error, 1)
	go func() {
		system, err := c.client.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		if err == nil {
			id = string(system.UID)
		}
		answered <- err
	}()
	select {
	case err := <-answered:
		return id, c.unreachable(err)
	case <-ctx.Done():
		return "", c.unreachable(ctx.Err())
	}
}

// Amend writes what change makes of the journal, unless that is nil. It needs no
// Lease, and calls change afresh whenever another writer has got there first.
func (c *Cluster) Amend(ctx context.Context, change func(state.Journal) (*state.Journal, error)) error {
	return c.unwritable(journal.Amend(ctx, c.client, change))
}

// Watch calls see with the journal and each later version, until ctx ends. It
// outlasts an API server that is away, and may repeat a version.
func (c *Cluster) Watch(ctx context.Context, see func(state.Journal)) {
	journal.Watch(ctx, c.client, see)
}
