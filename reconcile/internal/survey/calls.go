package survey

import (
	"context"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// calls asks which deprecated APIs are in use, if a newer minor lies ahead.
func (s Surveyor) calls(ctx context.Context, survey *Survey, conn *clusters.Cluster) error {
	way := route.Find(survey.Cluster, survey.Seen, time.Now())
	if !way.RaisesMinor() {
		return nil
	}
	calls, running := &survey.Seen.Calls, survey.Seen.Kubernetes()
	if conn != nil {
		*calls = conn.Calls(ctx, running)
	}
	// What was reported stands until the API servers are replaced, or the way changes.
	recorded, _ := survey.Snapshot.Status(survey.Cluster.Name)
	if k := recorded.Kubernetes; k.Desired == way.Target && slices.Equal(k.APIServers, survey.Seen.APIServers) {
		for _, f := range recorded.Warnings {
			if f.Since = (time.Time{}); f.Reason == format.DeprecatedAPI {
				calls.Reported = append(calls.Reported, f)
			}
		}
	}
	return ctx.Err()
}
