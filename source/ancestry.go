package source

import (
	"errors"
	"io/fs"
	"iter"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A frontier is the commits that a walk has yet to visit, newest first.
type frontier []*object.Commit

func (f *frontier) add(c *object.Commit) {
	i := slices.IndexFunc(*f, func(other *object.Commit) bool { return other.Committer.When.Before(c.Committer.When) })
	if i < 0 {
		i = len(*f)
	}
	*f = slices.Insert(*f, i, c)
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

// everHad reports whether the commit or any ancestor has a cluster's status file.
// It is true where that cannot be known.
func (s *Snapshot) everHad(cluster string) bool {
	file := s.statusPath(cluster)
	question := "a commit that never had " + file
	without, _ := s.history.memo.Answer(question)
	seen, whole := map[objects.ID]bool{without: true}, true
	for stack := []*object.Commit{s.commit}; len(stack) > 0; {
		c := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[c.Hash] {
			continue
		}
		seen[c.Hash] = true
		if _, err := files.NewTree(s.history.objects, c.TreeHash).Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			return true
		}
		// A file that is absent after upkeep's commits was absent in each of them.
		start, err := s.history.beforeOwnCommits(c)
		older := []*object.Commit{start}
		if start == c {
			older, err = s.history.parents(c)
			whole = whole && len(older) == len(c.ParentHashes)
		}
		if err != nil {
			return true
		}
		stack = append(stack, older...)
	}
	if whole && len(seen) > worthRemembering { // A shallow clone may be deepened.
		s.history.memo.Remember(question, s.commit.Hash)
	}
	return false
}

// A mark says which of two commits another is an ancestor of.
type mark uint8

const (
	ours mark = 1 << iota
	theirs
	belowCommon // it is an ancestor of one that has both
)

// A comparison walks down from two commits at once, and marks what it reaches.
// Dates only order the walk; wrong ones cannot mislead it.
type comparison struct {
	history history
	marks   map[objects.ID]mark
	queue   frontier
}

func (h history) compare(our, their *object.Commit) *comparison {
	c := &comparison{history: h, marks: map[objects.ID]mark{}}
	c.reach(our, ours)
	c.reach(their, theirs)
	return c
}

func (c *comparison) reach(commit *object.Commit, m mark) {
	if c.marks[commit.Hash]&m != m {
		c.marks[commit.Hash] |= m
		c.queue.add(commit)
	}
}

// passOn gives a commit's parents a mark.
func (c *comparison) passOn(commit *object.Commit, m mark) error {
	parents, err := c.history.parents(commit)
	for _, parent := range parents {
		c.reach(parent, m)
	}
	return err
}

// anyWithout reports whether a commit that is still to be visited lacks a mark.
func (c *comparison) anyWithout(m mark) bool {
	return slices.ContainsFunc(c.queue, func(commit *object.Commit) bool { return c.marks[commit.Hash]&m == 0 })
}

// descendantOf is the memo's question for a commit that is known to contain this one.
func descendantOf(commit objects.ID) string { return "a descendant of " + commit.String() }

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
	descendant, _ := s.history.memo.Answer(descendantOf(wanted.Hash))
	c, steps := s.history.compare(s.commit, wanted), 0
	for ; (c.marks[wanted.Hash]|c.marks[descendant])&ours == 0; steps++ {
		// The way down to wanted passes none of wanted's ancestors, so a commit on a
		// dropped line is ruled out where the lines meet.
		if !c.anyWithout(theirs) {
			return false
		}
		if next := c.queue.next(); c.passOn(next, c.marks[next.Hash]) != nil {
			return false
		}
	}
	if steps >= worthRemembering {
		s.history.memo.Remember(descendantOf(wanted.Hash), s.commit.Hash)
	}
	return true
}

// forkFrom finds the newest common ancestor as git merge-base does, or else returns
// tip. The two may have been fetched apart, so each line is read where it is known.
func (s *Snapshot) forkFrom(tip *Snapshot) (*Snapshot, error) {
	h := s.history
	h.objects = eitherOf{s.history.objects, tip.history.objects}
	c := h.compare(s.commit, tip.commit)
	var common []objects.ID
	for c.anyWithout(belowCommon) {
		next := c.queue.next()
		m := c.marks[next.Hash]
		if m == ours|theirs {
			common, m = append(common, next.Hash), m|belowCommon
		}
		if err := c.passOn(next, m); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(common, func(id objects.ID) bool { return c.marks[id]&belowCommon == 0 }); i >= 0 {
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
