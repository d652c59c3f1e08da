package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// At returns another commit of the same repository, given its full hash. The
// fleet's folder need not exist in it.
func (s *Snapshot) At(commit string) (*Snapshot, error) {
	if !plumbing.IsHash(commit) || s.history.objects == nil {
		return nil, fmt.Errorf("no such commit: %q", commit)
	}
	return s.history.snapshot(plumbing.NewHash(commit), s.root)
}

// Before returns the files as they were before the last change to any of the
// paths. For a working tree that is its HEAD. It is nil where history ends.
func (s *Snapshot) Before(paths []string) *Snapshot {
	if s.commit == nil {
		return s.head()
	}
	change, err := s.LastChange(paths, nil)
	if err != nil {
		return nil
	}
	c, err := s.history.commit(plumbing.NewHash(change.Commit))
	if err != nil || len(c.ParentHashes) == 0 {
		return nil
	}
	parent, _ := s.history.snapshot(c.ParentHashes[0], s.root)
	return parent
}

// Base returns what the files that [Read] gave for the same options are a change
// to. Tip is the commit that ref names, and fork the last one that both have in
// common: what has been merged since is no part of the change. If a shallow
// clone hides the fork, it is the tip.
func (s *Snapshot) Base(ctx context.Context, o Options, ref string) (fork, tip *Snapshot, err error) {
	at, err := locate(o)
	if err == nil {
		err = at.problem
	}
	if err != nil {
		return nil, nil, err
	}
	if at.repository != nil && o.Branch != "" {
		if at, err = at.upstream(); err != nil {
			return nil, nil, err
		}
	}
	if at.repository != nil {
		var id objects.ID
		if id, err = at.repository.Resolve(ref); err == nil {
			tip, err = s.history.snapshot(id, s.root)
		}
		if err == nil {
			err = tip.settleInCheckout(ctx, at, o, s.home.fetched)
		}
	} else if tip, err = s.At(ref); err != nil {
		o.Branch = ref
		tip, err = Read(ctx, o)
	} else {
		tip.home = s.home
	}
	if err != nil {
		return nil, nil, err
	}
	head := s
	if s.commit == nil {
		head = s.head()
	}
	if head == nil {
		return tip, tip, nil
	}
	fork, err = head.forkFrom(tip)
	return fork, tip, err
}

// forkFrom finds the newest common ancestor as git merge-base does. The two
// may have been fetched apart, so each line is read where it is known.
func (s *Snapshot) forkFrom(tip *Snapshot) (*Snapshot, error) {
	const ours, theirs, passed = 1, 2, 4
	h := history{eitherOf{s.history.objects, tip.history.objects}, s.history.walks}
	marks := map[objects.ID]int{s.commit.Hash: ours}
	marks[tip.commit.Hash] |= theirs
	queue := frontier{s.commit}
	queue.add(tip.commit)
	var common []objects.ID
	for queue.has(func(id objects.ID) bool { return marks[id]&passed == 0 }) {
		c := queue.next()
		mark := marks[c.Hash]
		if mark == ours|theirs {
			common, mark = append(common, c.Hash), mark|passed
		}
		parents, err := h.parents(c)
		if err != nil {
			return nil, err
		}
		for _, parent := range parents {
			if marks[parent.Hash]&mark != mark {
				marks[parent.Hash] |= mark
				queue.add(parent)
			}
		}
	}
	if i := slices.IndexFunc(common, func(id objects.ID) bool { return marks[id]&passed == 0 }); i >= 0 {
		return h.snapshot(common[i], s.root)
	}
	return tip, nil
}

type eitherOf [2]objects.Reader

func (e eitherOf) Read(id objects.ID) (objects.Object, error) {
	o, err := e[0].Read(id)
	if errors.Is(err, objects.ErrMissing) {
		return e[1].Read(id)
	}
	return o, err
}
