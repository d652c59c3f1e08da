package reconcile

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/ledger"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Retried is what [Retry] did in one cluster.
type Retried struct {
	Cluster string
	// Events has one entry for each failure that was lifted.
	Events []format.Event
	Err    error
}

// Retry lifts the clusters' failures, or those of the given subjects, so that
// the next pass tries them afresh. It writes to the journal without the Lease.
// Given a kubeconfig context, it acts on that cluster alone and needs no Git.
func Retry(ctx context.Context, o Options, kubeContext string, subjects []format.Subject) ([]Retried, error) {
	if kubeContext != "" {
		return []Retried{retry(ctx, o.Kubeconfig, format.Cluster{Context: kubeContext}, format.Status{}, subjects)}, nil
	}
	snapshot, names, err := read(ctx, o)
	if snapshot == nil {
		return nil, fmt.Errorf("%w\nTo retry without the repository, name the cluster with --context", err)
	} else if err != nil {
		return nil, err
	}
	all := make([]Retried, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			cluster, _ := snapshot.Cluster(name)
			recorded, _ := snapshot.Status(name)
			if len(cluster.Faults) > 0 {
				all[i] = Retried{Cluster: name, Err: fmt.Errorf("%w, or name the cluster with --context", cluster.Faults[0])}
				return
			}
			all[i] = retry(ctx, o.Kubeconfig, cluster, recorded, subjects)
		})
	}
	group.Wait()
	return all, nil
}

func retry(ctx context.Context, kubeconfig string, cluster format.Cluster, recorded format.Status, subjects []format.Subject) Retried {
	r := Retried{Cluster: cluster.Name}
	if r.Cluster == "" {
		r.Cluster = cluster.Context
	}
	conn, err := clusters.Connect(kubeconfig, cluster.Context, "")
	for err == nil {
		if r.Events, err = lift(ctx, conn, cluster, recorded, subjects); !errors.Is(err, clusters.ErrChanged) {
			break
		}
		err = ctx.Err()
	}
	r.Err = err
	return r
}

func lift(ctx context.Context, conn *clusters.Cluster, cluster format.Cluster, recorded format.Status, subjects []format.Subject) ([]format.Event, error) {
	seen, err := conn.Observe(ctx)
	if err != nil {
		return nil, err
	}
	if wrong := plan.Identify(cluster, recorded.ID, seen); wrong != nil && cluster.Name != "" {
		return nil, wrong[0]
	}
	if len(seen.Journal.Failures) == 0 {
		return nil, nil
	}
	draft := ledger.Open(seen.Journal, 0, false, time.Now())
	if draft.Retry(subjects, conn.User(ctx)); draft.Changed {
		if _, err := conn.Record(ctx, draft.Journal); err != nil {
			return nil, err
		}
	}
	return draft.News, nil
}
