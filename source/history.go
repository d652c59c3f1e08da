package source

import (
	"errors"
	"fmt"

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
	// memo spares a later walk, and a later process, what an earlier one has found out.
	memo *memo.Memo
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

// addsStatusAlone reports whether a commit is just as upkeep pushes them. Such a
// commit writes status files, and deletes none. Nothing that needs trust may rest on this.
func addsStatusAlone(c *object.Commit) bool {
	return byUpkeep(c) && c.Committer.Email == branch.AuthorEmail && len(c.ParentHashes) == 1
}

// beforeOwnCommits returns the commit on which upkeep has pushed all that leads
// up to c, or else c. Most of a history is such runs, so each is read only once.
func (h history) beforeOwnCommits(c *object.Commit) (*object.Commit, error) {
	if !addsStatusAlone(c) {
		return c, nil
	}
	return h.follow(c, "upkeep's own", func(c, _ *object.Commit) (bool, error) { return addsStatusAlone(c), nil })
}

// follow goes from a commit to its first parent for as long as the step passes,
// and returns where it stops. The memo knows that test by its name.
func (h history) follow(from *object.Commit, name string, passes func(c, parent *object.Commit) (bool, error)) (*object.Commit, error) {
	defer h.memo.Reserve(name)()
	question := func(c *object.Commit) string { return "the end of " + name + " from " + c.Hash.String() }
	at, steps := from, 0
	for ; len(at.ParentHashes) > 0; steps++ {
		id, passed := h.memo.Answer(question(at))
		if !passed {
			id = at.ParentHashes[0]
		}
		older, err := h.commit(id)
		if errors.Is(err, objects.ErrMissing) {
			break
		}
		if err == nil && !passed {
			passed, err = passes(at, older)
		}
		if err != nil {
			return nil, err
		}
		if !passed {
			break
		}
		at = older
	}
	if steps >= worthRemembering {
		h.memo.Remember(question(from), at.Hash)
	}
	return at, nil
}

// At returns another commit of the same repository, given its full hash. The
// fleet's folder need not exist in it.
func (s *Snapshot) At(commit string) (*Snapshot, error) {
	if !plumbing.IsHash(commit) || s.history.objects == nil {
		return nil, fmt.Errorf("no such commit: %q", commit)
	}
	return s.history.snapshot(plumbing.NewHash(commit), s.root)
}
