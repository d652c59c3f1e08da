package clusters

import (
	"context"

	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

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
