// Package reconcile moves clusters toward what is committed in Git.
//
// Start at [Once]; [Run] repeats it on a schedule. Each cluster has a worker
// (internal/worker) that looks, has package plan decide, acts and journals,
// while internal/relay commits what the workers report. [Preview] takes the same
// decision without acting.
//
// A pass may stop anywhere: every step is safe to repeat. A cluster that
// already matches Git receives no writes, and causes no commit.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/reconcile/internal/worker"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Options are what all entry points take.
type Options struct {
	Source source.Options
	// Clusters and Selector narrow the fleet; both may be empty.
	Clusters []string
	Selector string
	// Kubeconfig is a file; empty means $KUBECONFIG, then ~/.kube/config.
	Kubeconfig       string
	AllowRemoteBases bool
	EnableHelm       bool
	// AgeKeyFile decrypts SOPS files; empty means $SOPS_AGE_KEY_FILE, or $SOPS_AGE_KEY.
	AgeKeyFile string
	// ImageCheck has registries asked whether images exist.
	ImageCheck bool
	// AllowedCommands are the words that a driver's command may begin with.
	AllowedCommands []string
	// MaxStaleness is how long Git may be away before nothing new starts.
	MaxStaleness time.Duration
	// Progress, if set, hears of the work. It is called from several goroutines.
	Progress func(format.Progress)
	// Watching, if set, is called by Run once it has a commit to work from, with a Watch of the loop's own tip.
	Watching func(*Watch)
	// Wake, if set, has Run fetch ahead of its schedule.
	Wake <-chan struct{}
}

func (o Options) tell(news format.Progress) {
	if o.Progress != nil {
		o.Progress(news)
	}
}

// A Report is how a pass over the fleet ended.
type Report struct {
	// Statuses has one entry for each cluster, by name.
	Statuses []format.Status
	// Errors are what went wrong that no status tells of, such as a failed push.
	Errors []error
}

// Once pulls, and works until each cluster is current, must wait or has failed.
// When ctx ends, steps stay in hand for the next pass, and Once still reports.
// An error means that nothing could be done.
func Once(ctx context.Context, o Options) (Report, error) {
	l, names, err := open(ctx, o, func(git *relay.Relay) ([]string, error) {
		if err := git.Fetch(ctx); err != nil {
			return nil, err
		}
		return choose(git.Tip(), o)
	})
	if err != nil {
		return Report{}, err
	}
	statuses, errs := l.passes(ctx, names)
	var report Report
	for i, err := range errs {
		if errors.Is(err, worker.ErrUnmanaged) {
			o.tell(format.Progress{Cluster: names[i], Kind: format.Notice, Text: err.Error()})
			continue
		}
		report.Statuses = append(report.Statuses, statuses[i])
		if err != nil {
			report.Errors = append(report.Errors, fmt.Errorf("%s: %w", names[i], err))
		}
	}
	if err := l.close(); err != nil {
		report.Errors = append(report.Errors, err)
	}
	// Only now do the statuses have the history and numbers of their commits.
	for i, s := range report.Statuses {
		committed, _ := l.Git.Tip().Status(s.Cluster)
		report.Statuses[i].LastEvent, report.Statuses[i].History = committed.LastEvent, committed.History
	}
	return report, nil
}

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
	selector, _ := labels.Parse(o.Selector) // checked by choose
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
