package source

import (
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
	"github.com/upkeep-sh/upkeep/source/internal/signature"
)

// A verifier holds commits to one rule: all but the status folder must be just
// as someone with a trusted key signed it, and nothing newer may have been dropped.
type verifier struct {
	keys *signature.Keys
	now  time.Time
}

// judge finds the commit that answers for a snapshot's files. The fault is "" if it vouches for them.
func (v verifier) judge(s *Snapshot) (at *Snapshot, fault string, err error) {
	for at = s; ; {
		if at, err = at.beforeSilentCommits(); err != nil {
			return nil, "", err
		}
		if byUpkeep(at.commit) { // Its own key counts for nothing, even if it is listed.
			fault = "is in upkeep's name, and changes more than status"
		} else if err := v.keys.Verify(at.commit, v.now); err != nil {
			fault = err.Error()
		} else {
			return at, "", nil
		}
		heir, err := at.statusOnlySince()
		if heir == nil {
			return at, fault, err
		}
		at = heir
	}
}

// beforeSilentCommits passes the commits that say nothing of the fleet's files.
// Whoever edits a status file is not signing for the rest; an empty commit is there to do that.
func (s *Snapshot) beforeSilentCommits() (*Snapshot, error) {
	c, err := s.history.follow(s.commit, "the silent commits around "+s.status, func(c, parent *object.Commit) (bool, error) {
		if len(c.ParentHashes) > 1 || c.TreeHash == parent.TreeHash && c.PGPSignature != "" && !byUpkeep(c) {
			return false, nil
		}
		older, err := newSnapshot(s.history, parent, s.root)
		return err == nil && older.content == s.content, err
	})
	if err != nil {
		return nil, err
	}
	start, err := newSnapshot(s.history, c, s.root)
	if err != nil || start.content == s.content {
		return start, err
	}
	return s, nil // Not even a wrong memo can vouch for other files.
}

// statusOnlySince returns the parent that the commit adds nothing but status to,
// or nil. For a merge, that parent must have all the others' changes: otherwise
// anyone could put back the files of an old signed commit, by naming it as a parent.
func (s *Snapshot) statusOnlySince() (*Snapshot, error) {
	parents, err := s.parentSnapshots()
	if err != nil || len(parents) < len(s.commit.ParentHashes) {
		return nil, err
	}
	changes := make([]string, len(parents))
	for i, parent := range parents {
		last, err := parent.beforeSilentCommits()
		if err != nil {
			return nil, err
		}
		changes[i] = last.Commit()
	}
	for _, parent := range parents {
		if parent.content == s.content && !slices.ContainsFunc(changes, func(change string) bool { return !parent.Contains(change) }) {
			return parent, nil
		}
	}
	return nil, nil
}

func (s *Snapshot) parentSnapshots() ([]*Snapshot, error) {
	commits, err := s.history.parents(s.commit)
	parents := make([]*Snapshot, len(commits))
	for i := 0; i < len(commits) && err == nil; i++ {
		parents[i], err = newSnapshot(s.history, commits[i], s.root)
	}
	return parents, err
}

// lastVerified returns the newest verified commit before s, or nil if there is none
// near. First parents come first, but an unverified merge does not get to choose an older one.
func (v verifier) lastVerified(s *Snapshot) (best *Snapshot, _ error) {
	seen := map[objects.ID]bool{}
	for stack := []*Snapshot{s}; len(stack) > 0; {
		if len(seen) > farthest {
			return nil, nil
		}
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if at != s {
			var fault string
			var err error
			if at, fault, err = v.judge(at); err != nil {
				return nil, err
			}
			if fault == "" {
				if best == nil || at.Contains(best.Commit()) {
					best = at
				}
				continue
			}
		}
		parents, err := at.parentSnapshots()
		if err != nil {
			return nil, err
		}
		for _, parent := range slices.Backward(parents) {
			if !seen[parent.id()] {
				seen[parent.id()], stack = true, append(stack, parent)
			}
		}
	}
	return best, nil
}
