package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/semaphore"

	"github.com/upkeep-sh/upkeep/source/internal/local"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Repository is the fleet's branch, with the branch that its upkeep.yaml names
// for status. Its methods may be called from several goroutines.
type Repository struct {
	own   *line
	root  string
	trust Trust

	openLine func(name string) (*line, error)
	mu       sync.Mutex
	others   map[string]*line // the status branches in use

	tip     atomic.Pointer[Snapshot] // the newest known; nil before the first fetch
	talking *semaphore.Weighted      // held around a fetch or a send, so that tip never goes stale again
	pushing *semaphore.Weighted      // keeps this process from racing itself
}

// Open returns the repository whose commits the loop acts on. A checkout
// stands for its origin, or for itself if it has none.
//
// A local repository is checked at once; a server is first asked by Fetch.
func Open(o Options) (*Repository, error) {
	at, err := locate(o)
	if err != nil {
		return nil, err
	}
	r, err := open(at, o)
	if err != nil {
		return nil, err
	}
	if _, err := o.Trust.signer(); err != nil {
		return nil, err
	}
	if b, ok := r.own.branch.(*local.Branch); ok {
		b.Repair(context.Background())
		tip, err := r.Fetch(context.Background())
		if err != nil {
			return nil, err
		}
		if l := r.others[tip.home.name]; l != nil {
			l.branch.(*local.Branch).Repair(context.Background())
		}
	}
	return r, nil
}

func open(at location, o Options) (*Repository, error) {
	if o.Branch != "" && plumbing.NewBranchReferenceName(o.Branch).Validate() != nil {
		return nil, fmt.Errorf("invalid --branch %q; give a branch's name, like main", o.Branch)
	}
	at, err := at.upstream()
	if err != nil {
		return nil, err
	}
	r := &Repository{root: at.root, trust: o.Trust, others: map[string]*line{}, talking: semaphore.NewWeighted(1), pushing: semaphore.NewWeighted(1)}
	r.openLine = func(name string) (*line, error) { return openLine(at, o, name) }
	if r.own, err = r.openLine(o.Branch); err != nil {
		return nil, err
	}
	r.own.verifying = o.Trust.TrustedKeys != ""
	return r, nil
}

// CheckedOut returns the commit that is checked out, if o names a checkout that stands for its origin.
func CheckedOut(o Options) (commit string) {
	at, err := locate(o)
	if err != nil || at.problem != nil || at.workingTree == "" || o.Branch != "" {
		return ""
	}
	origin, _ := at.repository.Origin()
	if head, err := at.repository.Resolve("HEAD"); err == nil && origin != "" {
		return head.String()
	}
	return ""
}

// line returns a status branch, or for "" the fleet's own.
func (r *Repository) line(name string) (*line, error) {
	if name == "" {
		return r.own, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.others[name] == nil {
		l, err := r.openLine(name)
		if err != nil {
			return nil, err
		}
		r.others[name] = l
	}
	return r.others[name], nil
}

// keepOnly closes the other status branches.
func (r *Repository) keepOnly(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, l := range r.others {
		if !slices.Contains(names, name) {
			l.branch.Close()
			delete(r.others, name)
		}
	}
}

// Close lets go of connections. Snapshots stay readable, and their files are
// closed once nothing refers to them.
func (r *Repository) Close() error {
	r.own.branch.Close()
	r.keepOnly()
	return nil
}

// Fetch returns the branch's tip now, even if that is a step back. It reads the
// trusted keys afresh.
func (r *Repository) Fetch(ctx context.Context) (*Snapshot, error) {
	if r.talking.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer r.talking.Release(1)
	return r.look(fetching(ctx))
}

// look finds the newest tip. The fleet's branch is read after the status branch,
// so that no status tells of a commit which the snapshot lacks.
func (r *Repository) look(tipOf tipFunc) (*Snapshot, error) {
	keys, err := r.trust.keys()
	if err != nil {
		return nil, err
	}
	answers := map[string]func() (*Snapshot, error){}
	find := func(name string) (*Snapshot, error) {
		if answers[name] == nil {
			answers[name] = sync.OnceValues(func() (*Snapshot, error) { return r.statusTip(name, tipOf) })
		}
		return answers[name]()
	}
	if last := r.tip.Load(); last != nil && last.home.name != "" {
		_, _ = find(last.home.name) // Its error counts only if it is still the one.
	}
	for {
		asked := len(answers)
		s, err := r.fleetTip(tipOf)
		if err == nil {
			err = s.verify(keys)
		}
		if err == nil {
			err = s.settle(find)
		}
		if err != nil {
			return nil, err
		}
		if len(answers) == asked {
			r.keepOnly(slices.Collect(maps.Keys(answers))...)
			r.tip.Store(s)
			return s, nil
		}
	}
}

func (r *Repository) fleetTip(tipOf tipFunc) (*Snapshot, error) {
	id, err := tipOf(r.own.branch)
	if err != nil {
		return nil, err
	}
	s, err := r.own.snapshot(id, r.root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.own.branch, err)
	}
	if err := s.checkRoot(fmt.Sprintf("the newest commit of %s", r.own.branch)); err != nil {
		r.tip.Store(nil)
		return nil, err
	}
	return s, nil
}

func (r *Repository) statusTip(name string, tipOf tipFunc) (*Snapshot, error) {
	l, err := r.line(name)
	if err != nil {
		return nil, err
	}
	return l.tip(r.root, tipOf)
}

// At returns an earlier commit, given its full hash, without asking the
// server. The fleet's folder need not exist in it. Its signature is not checked,
// so act on it only if the hash comes from a cluster: anyone may have written a status file.
func (r *Repository) At(commit string) (*Snapshot, error) {
	if !plumbing.IsHash(commit) {
		return nil, fmt.Errorf("no such commit: %q is not a full hash", commit)
	}
	s, err := r.own.snapshot(plumbing.NewHash(commit), r.root)
	if errors.Is(err, objects.ErrMissing) {
		return nil, fmt.Errorf("no such commit: %s is not in the known history of %s; a force-push may have removed it", commit, r.own.branch)
	}
	return s, err
}
