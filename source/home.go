package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A home is where a snapshot's status is kept. The zero value is its own status folder.
//
// It follows from the commits alone, so that every reconciler, however lately
// it started, chooses the same one.
type home struct {
	name   string    // of the status branch
	tip    *Snapshot // nil until that branch exists
	closed error     // why nothing may be pushed

	// former is the status branch before this home, while it may have files to carry over.
	former     *Snapshot
	formerName string

	fetched map[string]*Snapshot // what origin said of the branches that a checkout lacks
}

// tips returns the status branches that exist, the present one first.
func (h home) tips() []*Snapshot {
	return slices.DeleteFunc([]*Snapshot{h.tip, h.former}, func(s *Snapshot) bool { return s == nil })
}

// remedy says what to do about a refused push.
func (h home) remedy() string {
	if h.name == "" {
		return "let upkeep write to this branch, or set statusBranch in upkeep.yaml"
	}
	return "let upkeep write to branch " + h.name
}

// StatusBranch returns the branch that status is kept on, or "" for the fleet's own.
func (s *Snapshot) StatusBranch() string { return s.home.name }

// keeper returns what status commits go on top of: nil for a branch that is yet to be created.
func (s *Snapshot) keeper() *Snapshot {
	if s.home.name == "" {
		return s
	}
	return s.home.tip
}

// settle finds the snapshot's home. Find returns a branch's tip, or nil if there is no such branch.
func (s *Snapshot) settle(find func(name string) (*Snapshot, error)) error {
	// The upkeep.yaml of an unverified commit has no say, if any other has.
	authority, unvouched := s, false
	if d := s.doubt; d != nil {
		authority, unvouched = cmp.Or(d.verified, s), d.verified == nil
	}
	name, certain, err := authority.statusBranch()
	if err != nil {
		return err
	}
	s.home.name = name
	if name != "" {
		if s.home.tip, err = find(name); err != nil {
			return fmt.Errorf("read the status branch %s: %w", name, err)
		}
	}
	formerName, err := authority.formerBranch(name, s.home.tip)
	if err != nil {
		return err
	}
	if s.home.formerName = formerName; formerName != "" {
		if s.home.former, err = find(formerName); err != nil {
			return fmt.Errorf("read the former status branch %s: %w", formerName, err)
		}
	}
	switch {
	case !certain:
		s.home.closed = errors.New("upkeep.yaml has never been valid on this branch, so it is unknown where status belongs; correct it")
	case unvouched && (formerName != "" || name != "" && (s.home.tip == nil || !byUpkeep(s.home.tip.commit))):
		// With no verified commit at all, status may only go on where it has been going.
		s.home.closed = errors.New("no verified commit says where status belongs; push a commit that is signed with a trusted key")
	}
	return nil
}

// settleInCheckout is settle for a local repository that is only read. It asks
// origin for a status branch that the checkout lacks, unless that has been fetched.
func (s *Snapshot) settleInCheckout(ctx context.Context, at location, o Options, fetched map[string]*Snapshot) error {
	if f := s.fleet(); f.StatusBranch() == "" && len(f.Faults()) == 0 {
		return nil
	}
	s.home.fetched = map[string]*Snapshot{}
	return s.settle(func(name string) (*Snapshot, error) {
		tip, err := s.knownBranch(at, name)
		if tip != nil || err != nil {
			return tip, err
		}
		tip, asked := fetched[name]
		if !asked {
			tip, err = fetchBranch(ctx, at, o, name)
		}
		s.home.fetched[name] = tip
		return tip, err
	})
}

// knownBranch returns a branch as the snapshot's own repository has it, or nil.
func (s *Snapshot) knownBranch(at location, name string) (*Snapshot, error) {
	if at.problem != nil {
		return nil, at.problem
	}
	id, err := at.repository.Known(name)
	if err != nil || id.IsZero() {
		return nil, err
	}
	return s.history.snapshot(id, s.root)
}

// fetchBranch returns nil for a branch that does not exist.
func fetchBranch(ctx context.Context, at location, o Options, name string) (*Snapshot, error) {
	at, err := at.upstream()
	if err != nil {
		return nil, err
	}
	l, err := openLine(at, o, name)
	if err != nil {
		return nil, err
	}
	defer l.branch.Close()
	return l.tip(at.root, fetching(ctx))
}

// statusBranch returns the name in upkeep.yaml. A faulty file changes nothing,
// lest a typo send status to a protected branch: the last valid one holds, unless
// that had no name and this one has. The answer is not certain if none was ever valid.
func (s *Snapshot) statusBranch() (name string, certain bool, _ error) {
	for at, err := range s.settings(func(*Snapshot) bool { return false }) {
		if err != nil {
			return "", false, err
		}
		f := at.fleet()
		if len(f.Faults()) == 0 {
			return cmp.Or(f.StatusBranch(), name), true, nil
		}
		name = cmp.Or(name, f.StatusBranch())
	}
	return name, name != "", nil
}

// formerBranch returns the status branch that upkeep.yaml named before, unless
// upkeep has written to the present home since. That is a hint, which may rest
// on dates: a file is carried over only if it is ahead, and the journals replay what is missed.
func (s *Snapshot) formerBranch(name string, tip *Snapshot) (string, error) {
	question := fmt.Sprintf("the settings in %s before those of %s, given %s at %s", s.root, s.Commit(), name, tip.id())
	if s.commit != nil {
		if id, known := s.history.memo.Answer(question); known && id.IsZero() {
			return "", nil
		}
	}
	steps := 0
	settled := func(at *Snapshot) bool {
		if steps++; steps > farthest || tip != nil && byUpkeep(tip.commit) && at.commit.Committer.When.Before(tip.commit.Committer.When) {
			return true
		}
		if !byUpkeep(at.commit) {
			return false
		}
		parent, _ := at.parent() // The walk meets the same error.
		return parent != nil && parent.content == at.content
	}
	for at, err := range s.settings(settled) {
		if err != nil {
			return "", err
		}
		if f := at.fleet(); len(f.Faults()) == 0 && f.StatusBranch() != name {
			if f.StatusBranch() != "" {
				return f.StatusBranch(), nil
			}
			break
		}
	}
	if s.commit != nil && steps >= worthRemembering {
		s.history.memo.Remember(question, objects.ID{})
	}
	return "", nil
}

// settings yields the snapshot, and then each first parent with another
// upkeep.yaml than the last. It goes no further back than a commit that is last.
func (s *Snapshot) settings(last func(*Snapshot) bool) iter.Seq2[*Snapshot, error] {
	return func(yield func(*Snapshot, error) bool) {
		offer := func(at *Snapshot) bool {
			if lost := at.fleet().Lost(); lost != nil {
				yield(nil, unreadable(lost))
				return false
			}
			return yield(at, nil)
		}
		if !offer(s) {
			return
		}
		at, paths := s.committed(), s.Inputs("")
		if at == nil || at != s && !offer(at) {
			return
		}
		for !last(at) {
			parent, err := at.parent()
			if err != nil {
				yield(nil, err)
			}
			if parent == nil || !at.SamePaths(parent, paths) && !offer(parent) {
				return
			}
			at = parent
		}
	}
}
