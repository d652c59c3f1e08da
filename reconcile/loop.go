package reconcile

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/reconcile/internal/worker"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A loop is what the workers of one process share.
type loop struct {
	*worker.Shared
	close func() error
}

// open has begin find the first tip and choose the clusters, and starts the relay.
func open(ctx context.Context, o Options, begin func(*relay.Relay) ([]string, error)) (*loop, []string, error) {
	repo, err := source.Open(o.Source)
	if err != nil {
		return nil, nil, err
	}
	git := relay.New(repo, o.MaxStaleness, o.tell)
	names, err := begin(git)
	if err != nil {
		_ = repo.Close()
		return nil, nil, err
	}

	// Pushing outlives ctx by a little, so that a stop loses no news.
	const lastPush = 20 * time.Second
	pushing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(lastPush, abandon) })
	stop := make(chan struct{})
	var serving sync.WaitGroup
	serving.Go(func() { git.Serve(pushing, stop) })

	host, _ := os.Hostname()
	selector, _ := o.selector() // checked by choose
	shared := &worker.Shared{
		Git: git, Surveyor: o.surveyor(git.At),
		Kubeconfig: o.Kubeconfig, Allowed: o.AllowedCommands, Identity: host + "-" + rand.String(6), Progress: o.tell,
		Events: worker.NewEventWriter(),
		Chosen: func(cluster format.Cluster) bool { return selects(selector, cluster) },
	}
	return &loop{shared, func() error {
		defer shared.Events.Close()
		defer abandon()
		defer forget()
		defer repo.Close()
		close(stop)
		serving.Wait()
		if err := git.Flush(pushing); err != nil {
			return fmt.Errorf("the status was not pushed, and the next pass will try again: %w", err)
		}
		return nil
	}}, names, nil
}
