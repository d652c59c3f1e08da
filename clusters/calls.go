package clusters

import (
	"context"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Calls returns the deprecated APIs that clients have called. The answer is
// kept for some minutes, or until the API servers have another version.
func (c *Cluster) Calls(ctx context.Context, server format.Version) state.Calls {
	return c.meter.Calls(ctx, c.client, server)
}
