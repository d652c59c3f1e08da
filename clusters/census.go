package clusters

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/upkeep-sh/upkeep/clusters/internal/journal"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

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
