package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A target is a cluster to intervene in. Its name, if it has one, and its id
// are held against the cluster that its context leads to.
type target struct {
	format.Cluster
	id, doubt string
	err       error
}

// findTargets finds the clusters by the best means that a bad night has left: the
// repository, the copy last fetched, or their names as contexts.
func findTargets(ctx context.Context, o Options, in Intervention) ([]target, error) {
	if in.Context != "" {
		return []target{{Cluster: format.Cluster{Context: in.Context}}}, nil
	}
	snapshot, stale, err := readOrRecall(ctx, o)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var known []string
	if snapshot != nil {
		known, _ = snapshot.Clusters() // The names are good even if upkeep.yaml is not.
	}
	if len(known) == 0 && err == nil {
		_, err = choose(snapshot, Options{})
	}
	selector, badSelector := o.selector()
	switch {
	case badSelector != nil:
		return nil, badSelector
	case len(known) == 0 && (len(o.Clusters) == 0 || o.Selector != ""):
		return nil, fmt.Errorf("%w\nTo %s without the repository, name the cluster with --context", err, in.Command)
	case stale:
		o.tell(format.Progress{Kind: format.Warning, Text: fmt.Sprintf("%v\nGoing by commit %.12s, the last one fetched; it may lack newer clusters", err, snapshot.Commit())})
	case err != nil:
		o.tell(format.Progress{Kind: format.Warning, Text: err.Error()})
	}

	names := known
	if len(o.Clusters) > 0 {
		names = slices.Compact(slices.Sorted(slices.Values(o.Clusters)))
	}
	var targets []target
	for _, name := range names {
		if !slices.Contains(known, name) {
			if err == nil {
				return nil, unknown("cluster", name, known)
			}
			targets = append(targets, target{Cluster: format.Cluster{Name: name, Context: name}, doubt: "its file cannot be read, so its name was taken for its context"})
			continue
		}
		t := findTarget(snapshot, name)
		if !selects(selector, t.Cluster) {
			continue
		}
		// Pausing one cluster too many does no harm, but letting one go might.
		if !selector.Empty() && broken(t.Cluster) && len(t.Labels) == 0 && in.Command != format.PauseCommand {
			t.err = errors.New("its labels cannot be read, so it is left as it is; name it without -l")
		}
		targets = append(targets, t)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("no cluster has the labels %s", selector)
	}
	return targets, nil
}

// readOrRecall gives Git a few seconds. With its error comes the copy last fetched, if there is one.
func readOrRecall(ctx context.Context, o Options) (_ *source.Snapshot, stale bool, _ error) {
	cached, patience := source.Cached(o.Source), 3*time.Second
	if cached == nil {
		patience = 10 * time.Second // A first fetch takes longer.
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	snapshot, err := source.Read(ctx, o.Source)
	if err == nil {
		return snapshot, false, nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("the repository has not answered within %s", patience)
	}
	// A checkout needs the server for its status branch alone.
	if tree, missing := source.OpenWorkingTree(o.Source); missing == nil {
		return tree.Snapshot, false, err
	}
	return cached, cached != nil, err
}

// findTarget goes by a cluster's files or, if they are invalid, by the last that were acted on.
func findTarget(snapshot *source.Snapshot, name string) target {
	cluster, _ := snapshot.Cluster(name)
	recorded, _ := snapshot.Status(name)
	t := target{Cluster: cluster, id: recorded.ID}
	if len(cluster.Faults) == 0 || !broken(cluster) && cluster.Context != "" {
		return t
	}
	// An Invalid status names the commit at fault, and the files were good before that.
	then, _ := snapshot.At(recorded.Revision)
	for tries := 0; then != nil && tries < 10; then, tries = then.Before(then.Inputs(name)), tries+1 {
		if valid, ok := then.Cluster(name); ok && len(valid.Faults) == 0 {
			t.Context, t.Labels = valid.Context, valid.Labels
			break
		}
	}
	if t.Context == "" {
		t.Context = name
	}
	t.doubt = fmt.Sprintf("context %s was taken for it, since its files are invalid (%s)", t.Context, cluster.Faults[0].Message)
	return t
}
