package source

import (
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/memo"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

const (
	// worthRemembering is the length of walk from which its answer goes into the memo.
	worthRemembering = 16
	// farthest bounds the searches that a fetch makes for something that may never have been.
	farthest = 1000
)

// history is the commits around a snapshot.
type history struct {
	objects objects.Reader
	*walks
}

// walks is what the snapshots of one Repository share.
type walks struct {
	memo *memo.Memo
	// skipping lets many clusters that ask at once wait for one answer.
	skipping sync.Mutex
	// verifying means that there are trusted keys.
	verifying bool
}

func (h history) commit(id objects.ID) (*object.Commit, error) { return objects.Commit(h.objects, id) }

func (h history) snapshot(id objects.ID, root string) (*Snapshot, error) {
	c, err := h.commit(id)
	if err != nil {
		return nil, err
	}
	return newSnapshot(h, c, root)
}

// parents leaves out those that a shallow clone lacks.
func (h history) parents(c *object.Commit) ([]*object.Commit, error) {
	var parents []*object.Commit
	for _, id := range c.ParentHashes {
		if parent, err := h.commit(id); err == nil {
			parents = append(parents, parent)
		} else if !errors.Is(err, objects.ErrMissing) {
			return nil, err
		}
	}
	return parents, nil
}

// A frontier is the commits that a walk has yet to visit, newest first.
type frontier []*object.Commit

func (f *frontier) add(c *object.Commit) {
	i := slices.IndexFunc(*f, func(other *object.Commit) bool { return other.Committer.When.Before(c.Committer.When) })
	if i < 0 {
		i = len(*f)
	}
	*f = slices.Insert(*f, i, c)
}

func (f frontier) has(wanted func(objects.ID) bool) bool {
	return slices.ContainsFunc(f, func(c *object.Commit) bool { return wanted(c.Hash) })
}

func (f *frontier) next() *object.Commit {
	c := (*f)[0]
	*f = slices.Delete(*f, 0, 1)
	return c
}

// A visit is a commit, and those of its parents that the repository has.
type visit struct {
	*object.Commit
	parents []*object.Commit
}

// ancestry yields this commit and each ancestor, newest first. It turns back
// at any commit for which beyond is true.
func (s *Snapshot) ancestry(beyond func(*object.Commit) bool) iter.Seq2[visit, error] {
	return func(yield func(visit, error) bool) {
		if s.commit == nil {
			return
		}
		seen := map[objects.ID]bool{}
		for queue := (frontier{s.commit}); len(queue) > 0; {
			c := queue.next()
			if beyond(c) {
				continue
			}
			parents, err := s.history.parents(c)
			if !yield(visit{c, parents}, err) || err != nil {
				return
			}
			for _, parent := range parents {
				if !seen[parent.Hash] {
					seen[parent.Hash] = true
					queue.add(parent)
				}
			}
		}
	}
}

// Contains reports whether the commit with this full hash is the snapshot's
// own or an ancestor of it. It is false where that cannot be known.
func (s *Snapshot) Contains(commit string) bool {
	if s.commit == nil || !plumbing.IsHash(commit) {
		return false
	}
	wanted, err := s.history.commit(plumbing.NewHash(commit))
	if err != nil {
		return false
	}
	question := "a descendant of " + commit
	descendant, _ := s.history.memo.Answer(question)

	// The way down to wanted passes none of wanted's ancestors. Walking down from
	// both shows which those are, so a commit on a dropped line is ruled out where
	// the lines meet. Dates only order the walk; wrong ones cannot mislead it.
	below := map[objects.ID]bool{s.commit.Hash: false, wanted.Hash: true} // of every commit seen
	queue := frontier{s.commit}
	queue.add(wanted)
	found := s.commit.Hash == wanted.Hash
	steps := 0
	for ; !found && queue.has(func(id objects.ID) bool { return !below[id] }); steps++ {
		c := queue.next()
		parents, err := s.history.parents(c)
		if err != nil {
			return false
		}
		found = !below[c.Hash] && (c.Hash == descendant || slices.Contains(c.ParentHashes, wanted.Hash))
		for _, parent := range parents {
			if was, seen := below[parent.Hash]; !seen || !was && below[c.Hash] {
				below[parent.Hash] = below[c.Hash]
				queue.add(parent)
			}
		}
	}
	if found && steps >= worthRemembering {
		s.history.memo.Remember(question, s.commit.Hash)
	}
	return found
}

// A Change is a commit and who wrote it.
type Change struct {
	Commit string
	Author string // as "Name <email>"
}

func (s *Snapshot) change() Change {
	return Change{Commit: s.Commit(), Author: fmt.Sprintf("%s <%s>", s.commit.Author.Name, s.commit.Author.Email)}
}

// parent returns the first parent, or nil where history ends.
func (s *Snapshot) parent() (*Snapshot, error) {
	if len(s.commit.ParentHashes) == 0 {
		return nil, nil
	}
	parent, err := s.history.snapshot(s.commit.ParentHashes[0], s.root)
	if errors.Is(err, objects.ErrMissing) {
		return nil, nil
	}
	return parent, err
}

// byUpkeep goes by the author, which anyone can forge.
func byUpkeep(c *object.Commit) bool { return c.Author.Email == branch.AuthorEmail }

// LastChange returns the commit that last changed something. As git log does,
// it steps back to the first parent in which the paths are the same (see
// SamePaths), or for which same, if not nil, is true. The commit with no such
// parent is the answer, so a merged pull request names its author's commit and
// not the merge. In a shallow clone it may be the oldest commit there.
//
// Each run of status commits is walked once, and skipped from then on. For an
// unverified snapshot, the answer is the commit at fault.
func (s *Snapshot) LastChange(paths []string, same func(older *Snapshot) bool) (Change, error) {
	if s.commit == nil {
		return Change{}, errors.New("a working tree has no history")
	}
	if d := s.doubt; d != nil {
		return d.culprit, nil
	}
	for at := s; ; {
		var err error
		if !slices.ContainsFunc(paths, func(name string) bool { return at.tree.Touches(path.Clean(name), at.status) }) {
			if at, err = at.beforeStatusCommits(); err != nil {
				return Change{}, err
			}
		}
		parent, err := at.unchangedParent(paths, same)
		if err != nil {
			return Change{}, err
		}
		if parent == nil {
			return at.change(), nil
		}
		at = parent
	}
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

// beforeStatusCommits follows first parents for as long as Content stays the same.
func (s *Snapshot) beforeStatusCommits() (*Snapshot, error) {
	return s.skip("the start", func(_, _ *object.Commit) bool { return true })
}

// skip follows first parents for as long as Content stays the same and the
// commits are passable. The goal names that test in the memo.
func (s *Snapshot) skip(goal string, passable func(c, parent *object.Commit) bool) (*Snapshot, error) {
	s.history.skipping.Lock()
	defer s.history.skipping.Unlock()
	question := func(at *Snapshot) string { return goal + " of " + at.Commit() + " without " + s.status }
	at, steps := s, 0
	for ; len(at.commit.ParentHashes) > 0; steps++ {
		id, known := s.history.memo.Answer(question(at))
		if !known {
			id = at.commit.ParentHashes[0]
		}
		c, err := s.history.commit(id)
		if errors.Is(err, objects.ErrMissing) {
			break
		}
		if err != nil {
			return nil, err
		}
		older, err := newSnapshot(s.history, c, s.root)
		if err != nil {
			return nil, err
		}
		if older.content != s.content || !known && !passable(at.commit, c) {
			break
		}
		at = older
	}
	if steps >= worthRemembering {
		s.history.memo.Remember(question(s), at.commit.Hash)
	}
	return at, nil
}
