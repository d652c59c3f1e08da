package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// read opens the files, and chooses among their clusters.
func read(ctx context.Context, o Options) (*source.Snapshot, []string, error) {
	snapshot, err := source.Read(ctx, o.Source)
	if err != nil {
		return nil, nil, err
	}
	names, err := choose(snapshot, o)
	return snapshot, names, err
}

// choose returns the clusters that the options name. With an error it still
// returns those that it found.
func choose(snapshot *source.Snapshot, o Options) ([]string, error) {
	selector, err := o.selector()
	if err != nil {
		return nil, err
	}
	all, err := snapshot.Clusters()
	errs := []error{err}
	for _, name := range o.Clusters {
		if !slices.Contains(all, name) {
			errs = append(errs, unknown("cluster", name, all))
		}
	}
	names := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		if len(o.Clusters) > 0 && !slices.Contains(o.Clusters, name) {
			return true
		}
		if selector.Empty() {
			return false
		}
		cluster, _ := snapshot.Cluster(name)
		if !selects(selector, cluster) && len(o.Clusters) > 0 {
			errs = append(errs, fmt.Errorf("cluster %s does not have the labels %s; leave out its name, or -l", name, selector))
		}
		return !selects(selector, cluster)
	})
	switch err := errors.Join(errs...); {
	case err != nil:
		return names, err
	case len(all) == 0 && snapshot.Commit() != "":
		return nil, errors.New("the branch has no clusters; commit and push a file clusters/NAME.yaml, or check --repo, --branch and --path")
	case len(all) == 0:
		return nil, errors.New("there are no clusters here; add a file clusters/NAME.yaml, or check --repo and --path")
	case len(names) == 0:
		return nil, fmt.Errorf("no cluster has the labels %s", selector)
	}
	return names, nil
}

func (o Options) selector() (labels.Selector, error) {
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector; write one such as region=eu,tier!=test", o.Selector)
	}
	return selector, nil
}

// selects matches a cluster's labels. A file too broken to have any may be
// ours, and must not go unreported.
func selects(selector labels.Selector, cluster format.Cluster) bool {
	return selector.Matches(labels.Set(cluster.Labels)) || broken(cluster) && len(cluster.Labels) == 0
}

// broken reports whether a cluster's files cannot be relied on. Under an unverified
// commit they can, being the last that were verified.
func broken(cluster format.Cluster) bool {
	return len(cluster.Faults) > 0 && cluster.Faults[0].Reason != format.UnverifiedCommit
}

func unknown(what, name string, known []string) error {
	if nearest, ok := format.Nearest(name, known); ok {
		return fmt.Errorf("there is no %s %q; did you mean %q?", what, name, nearest)
	}
	if len(known) == 0 {
		return fmt.Errorf("there is no %s %q, nor any other", what, name)
	}
	return fmt.Errorf("there is no %s %q, only %s", what, name, format.List(known))
}
