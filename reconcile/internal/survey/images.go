package survey

import (
	"context"

	"github.com/upkeep-sh/upkeep/clusters"
)

func (s Surveyor) images(context.Context, *Survey, *clusters.Cluster) error { return nil }
