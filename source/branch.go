package source

import (
	"context"
	"errors"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/memo"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
	"github.com/upkeep-sh/upkeep/source/internal/remote"
)

// A line is a branch, and what is remembered of its history.
type line struct {
	branch    branch.Branch
	memo      *memo.Memo
	verifying bool
}

func (l *line) snapshot(id objects.ID, root string) (*Snapshot, error) {
	return history{l.branch.Objects(), l.memo, l.verifying}.snapshot(id, root)
}

// A tipFunc learns where a branch is.
type tipFunc func(branch.Branch) (objects.ID, error)

// tip returns nil for a branch that does not exist.
func (l *line) tip(root string, tipOf tipFunc) (*Snapshot, error) {
	id, err := tipOf(l.branch)
	if errors.Is(err, branch.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return l.snapshot(id, root)
}

// openLine opens the named branch, or for "" the one that HEAD names.
func openLine(at location, o Options, name string) (_ *line, err error) {
	l := &line{}
	if at.address != nil {
		dir := cachePath(o.StateDir, at.address, name, "")
		forgetOthers(dir)
		l.branch, err = remote.Open(*at.address, name, dir, remote.Options{Access: remote.Access(o.Access), Patience: patience, MaxDownload: maxDownload, TokenLag: tokenLag})
	} else {
		l.branch, err = at.repository.Branch(name)
	}
	if err != nil {
		return nil, err
	}
	l.memo = memo.New(cachePath(o.StateDir, l.branch, name, memoSuffix))
	return l, nil
}

// fetching is the tipFunc that asks the repository.
func fetching(ctx context.Context) tipFunc {
	return func(b branch.Branch) (objects.ID, error) { return b.Fetch(ctx) }
}

// lastFetched is the tipFunc that asks the state directory.
func lastFetched(b branch.Branch) (objects.ID, error) {
	if b, ok := b.(*remote.Branch); ok {
		if tip, ok := b.Known(); ok {
			return tip, nil
		}
	}
	return objects.ID{}, branch.ErrNotFound
}
