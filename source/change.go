package source

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
)

// LastChange returns the commit that last changed something, and its author. As
// git log does, it steps back to the first parent in which the paths are the same
// (see SamePaths), or for which same, if not nil, is true. The commit with no such
// parent is the answer, so a merged pull request names its author's commit and
// not the merge. In a shallow clone it may be the oldest commit there.
//
// For an unverified snapshot, the answer is the commit at fault.
func (s *Snapshot) LastChange(paths []string, same func(older *Snapshot) bool) (format.Request, error) {
	at, err := s.lastChange(paths, same)
	if err != nil {
		return format.Request{}, err
	}
	return format.Request{Revision: at.Commit(), By: fmt.Sprintf("%s <%s>", at.commit.Author.Name, at.commit.Author.Email)}, nil
}

// Before returns the files as they were before the last change to any of the
// paths. For a working tree that is its HEAD. It is nil where history ends.
func (s *Snapshot) Before(paths []string) *Snapshot {
	if s.commit == nil {
		return s.committed()
	}
	at, err := s.lastChange(paths, nil)
	if err != nil {
		return nil
	}
	parent, _ := at.parent()
	return parent
}

func (s *Snapshot) lastChange(paths []string, same func(*Snapshot) bool) (*Snapshot, error) {
	if s.commit == nil {
		return nil, errors.New("a working tree has no history")
	}
	if d := s.doubt; d != nil {
		return d.culprit, nil
	}
	at, skipping, skipped := s, true, false
	for {
		if skipping {
			start, err := at.beforeStatusCommits(paths)
			if err != nil {
				return nil, err
			}
			// If the change is among upkeep's commits after all, each has to be looked at.
			if skipping = start != nil; skipping {
				at, skipped = start, skipped || start != at
			}
		}
		parent, err := at.unchangedParent(paths, same)
		if err != nil {
			return nil, err
		}
		if parent == nil {
			break
		}
		at = parent
	}
	// The answer goes into a status file, and the next pass asks whether its tip contains it.
	if _, known := s.history.memo.Answer(descendantOf(at.commit.Hash)); skipped && !known {
		s.history.memo.Remember(descendantOf(at.commit.Hash), s.commit.Hash)
	}
	return at, nil
}

// beforeStatusCommits passes a run of upkeep's own commits, if the snapshot ends one.
// It returns nil if they may have changed any of the paths.
func (s *Snapshot) beforeStatusCommits(paths []string) (*Snapshot, error) {
	if !addsStatusAlone(s.commit) {
		return s, nil
	}
	if slices.ContainsFunc(paths, func(name string) bool { return s.tree.Touches(path.Clean(name), s.status) }) {
		return nil, nil
	}
	c, err := s.history.beforeOwnCommits(s.commit)
	if err != nil {
		return nil, err
	}
	start, err := newSnapshot(s.history, c, s.root)
	if err != nil {
		return nil, err
	}
	if same, err := s.samePaths(start, paths); !same {
		return nil, err
	}
	return start, nil
}

// unchangedParent returns the parent that LastChange steps to, or nil.
func (s *Snapshot) unchangedParent(paths []string, same func(*Snapshot) bool) (*Snapshot, error) {
	parents, err := s.history.parents(s.commit)
	if err != nil {
		return nil, err
	}
	for _, c := range parents {
		parent, err := newSnapshot(s.history, c, s.root)
		if err != nil {
			return nil, err
		}
		identical, err := s.samePaths(parent, paths)
		if err != nil {
			return nil, err
		}
		if identical || same != nil && same(parent) {
			return parent, nil
		}
	}
	return nil, nil
}
