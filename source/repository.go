package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/local"
	"github.com/upkeep-sh/upkeep/source/internal/memo"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Repository is one branch of the fleet's repository. Its methods may be
// called from several goroutines.
type Repository struct {
	branch branch.Branch
	root   string
	walks  walks

	tip     atomic.Pointer[Snapshot] // the newest known; nil before the first fetch
	talking turn                     // held around a fetch or a send, so that tip never goes stale again
	pushing turn                     // keeps this process from racing itself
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
	if b, ok := r.branch.(*local.Branch); ok {
		b.Repair(context.Background())
		if _, err := r.Fetch(context.Background()); err != nil {
			return nil, err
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
	// state names a file or folder of the cache.
	state := func(repository fmt.Stringer, suffix string) string {
		if o.StateDir == "" {
			return ""
		}
		key := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s", repository, o.Branch))
		return filepath.Join(o.StateDir, "git", fmt.Sprintf("%x%s", key[:12], suffix))
	}
	r := &Repository{root: at.root, talking: newTurn(), pushing: newTurn()}
	if at.address != nil {
		r.branch, err = o.Access.open(*at.address, o.Branch, state(at.address, ""))
	} else {
		r.branch, err = at.repository.Branch(o.Branch)
	}
	if err != nil {
		return nil, err
	}
	r.walks.memo = memo.New(state(r.branch, ".history"))
	return r, nil
}

// Close lets go of connections. Snapshots stay readable, and their files are
// closed once nothing refers to them.
func (r *Repository) Close() error {
	r.branch.Close()
	return nil
}

// Fetch returns the branch's tip now, even if that is a step back.
func (r *Repository) Fetch(ctx context.Context) (*Snapshot, error) {
	if err := r.talking.take(ctx); err != nil {
		return nil, err
	}
	defer r.talking.release()
	tip, err := r.branch.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	return r.advance(tip)
}

// advance makes id the newest known tip.
func (r *Repository) advance(id objects.ID) (*Snapshot, error) {
	s, err := r.snapshot(id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.branch, err)
	}
	if err := s.checkRoot(fmt.Sprintf("the newest commit of %s", r.branch)); err != nil {
		r.tip.Store(nil)
		return nil, err
	}
	r.tip.Store(s)
	return s, nil
}

// At returns an earlier commit, given its full hash, without asking the
// server. The fleet's folder need not exist in it.
func (r *Repository) At(commit string) (*Snapshot, error) {
	if !plumbing.IsHash(commit) {
		return nil, fmt.Errorf("no such commit: %q is not a full hash", commit)
	}
	s, err := r.snapshot(plumbing.NewHash(commit))
	if errors.Is(err, objects.ErrMissing) {
		return nil, fmt.Errorf("no such commit: %s is not in the known history of %s; a force-push may have removed it", commit, r.branch)
	}
	return s, err
}

func (r *Repository) snapshot(id objects.ID) (*Snapshot, error) {
	return history{r.branch.Objects(), &r.walks}.snapshot(id, r.root)
}

// A turn is a mutex that a cancelled caller stops waiting for.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	if ctx.Err() == nil {
		select {
		case t <- struct{}{}:
			return nil
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (t turn) release() { <-t }
