package reconcile

import (
	"context"
	"errors"
	"strings"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Bump edits versions in the files of the clusters that the options name or
// select: in all of them or, with an error, in none. It commits nothing.
func Bump(ctx context.Context, o Options, bumps []format.Bump) ([]format.Bumped, error) {
	named := len(o.Clusters) > 0
	if !named && strings.TrimSpace(o.Selector) == "" {
		return nil, errors.New("name the clusters to bump, or choose them by label with -l")
	}
	tree, err := source.OpenWorkingTree(o.Source)
	if err != nil {
		return nil, err
	}
	names, err := choose(tree.Snapshot, o)
	if err != nil {
		return nil, err
	}
	// A plan follows, and a status branch that is out of reach must not fail it after the edits.
	if _, err := source.Read(ctx, o.Source); err != nil {
		return nil, err
	}
	return tree.Bump(names, named, bumps)
}
