package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Branch implements [branch.Branch] on a repository's own files.
type Branch struct {
	repo    *Repository
	name    string
	mainTop string
	objects *objects.Dir
}

// Branch opens the named branch, or for "" the one that HEAD names now: a
// later git switch must not put another branch into production.
func (r *Repository) Branch(name string) (*Branch, error) {
	config, err := r.config()
	if err != nil {
		return nil, err
	}
	if err := r.checkFormat(config); err != nil {
		return nil, err
	}
	if name = cmp.Or(name, headBranch(r.gitDir)); name == "" {
		packed, err := r.packedRefs(heads)
		return nil, cmp.Or(err, branch.NotFound(r.String(), "", r.branches(packed)))
	}
	return &Branch{r, name, r.mainTop(config), objects.OpenDir(filepath.Join(r.common, "objects"))}, nil
}

func (b *Branch) String() string { return b.repo.String() }

// Objects implements [branch.Branch].
func (b *Branch) Objects() objects.Reader { return b.objects }

// Close implements [branch.Branch].
func (b *Branch) Close() {}

// Fetch implements [branch.Branch].
func (b *Branch) Fetch(context.Context) (objects.ID, error) {
	if !isGitDir(b.repo.common) {
		return objects.ID{}, fmt.Errorf("no such repository: %s is gone; restore it, or correct --repo", b)
	}
	_, _ = b.objects.Rescan() // a bad pack is reported by the read that needs it
	return b.tip()
}

// Push implements [branch.Branch]. A checkout of the branch follows it.
func (b *Branch) Push(ctx context.Context, u branch.Update) error {
	err := b.push(ctx, u)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return &branch.Refusal{Cause: err.Error(), Final: true}
	}
	return err
}

func (b *Branch) push(ctx context.Context, u branch.Update) error {
	w, err := newWriter(ctx, b.repo.common)
	if err != nil {
		return err
	}
	defer w.close()
	// An early look, so that most lost races leave no objects behind.
	if tip, err := b.tipOrZero(); err != nil || tip != u.Old {
		return cmp.Or(err, branch.ErrMoved)
	}
	if u.Old.IsZero() {
		if err := b.checkName(); err != nil {
			return err
		}
	}
	// Before taking git's locks, which git itself waits only 100 ms for.
	if err := b.objects.Write(u.Objects); err != nil {
		return err
	}
	checkouts := b.checkouts()
	tip, err := b.seize(ctx, w, checkouts)
	if err != nil {
		return err
	}
	if tip != u.Old {
		return branch.ErrMoved
	}
	for _, c := range checkouts {
		if err := c.promise(w, u); err != nil {
			return err
		}
	}
	if err := w.replace(b.refFile(), []byte(u.New.String()+"\n"), time.Time{}); err != nil {
		return err
	}
	logUpdate(filepath.Join(b.repo.common, "logs", heads, b.name), u)
	for _, c := range checkouts {
		logUpdate(filepath.Join(c.gitDir, "logs", "HEAD"), u)
		// The commit has landed. If this fails, the promise stands and the next push reports it.
		_ = c.catchUp(w, u.New)
	}
	return nil
}

// Repair clears up after an upkeep that was killed during a push: its locks
// would stop the user's git, and a checkout may not have followed the branch.
// What Repair cannot finish, the next push tries again and reports.
func (b *Branch) Repair(ctx context.Context) {
	checkouts := b.checkouts()
	if !marked(b.refFile()) && !slices.ContainsFunc(checkouts, (*checkout).interrupted) {
		return
	}
	w, err := newWriter(ctx, b.repo.common)
	if err != nil {
		return
	}
	defer w.close()
	_, _ = b.seize(ctx, w, checkouts)
}

// seize takes git's locks, the indexes before the ref as git commit does, and
// returns the tip with every checkout brought up to it.
func (b *Branch) seize(ctx context.Context, w *writer, checkouts []*checkout) (tip objects.ID, err error) {
	for _, c := range checkouts {
		if err := c.open(ctx, w); err != nil {
			return tip, err
		}
	}
	if err := w.lock(ctx, b.refFile()); err != nil {
		return tip, err
	}
	if tip, err = b.tipOrZero(); err != nil {
		return tip, err
	}
	for _, c := range checkouts {
		if err := c.catchUp(w, tip); err != nil {
			return tip, err
		}
	}
	return tip, nil
}
