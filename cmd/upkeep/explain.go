package main

import (
	"context"
	"time"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// showCluster prints one status. The cluster's file only sharpens the advice,
// so the status is shown without it too.
func (a *app) showCluster(ctx context.Context, s format.Status) {
	var cluster format.Cluster
	if snapshot, err := source.Read(ctx, a.options.Source); err == nil {
		cluster, _ = snapshot.Cluster(s.Cluster)
	}
	print.Cluster(a.stdout, s, cluster, time.Now())
}
