package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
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
		packed, err := r.packedBranches()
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
	// An early look, so that a lost race leaves no objects behind.
	if err := b.expect(u.Old); err != nil {
		return err
	}
	if err := b.objects.Write(u.Objects); err != nil {
		return err
	}
	checkouts := b.checkouts()
	for _, c := range checkouts { // the index before the ref, as git commit does
		if err := c.open(ctx, w); err != nil {
			return err
		}
	}
	if err := w.lock(ctx, b.refFile()); err != nil {
		return err
	}
	if err := b.expect(u.Old); err != nil {
		return err
	}
	for _, c := range checkouts {
		if err := c.catchUp(w, u.Old); err != nil {
			return err
		}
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

func (b *Branch) expect(old objects.ID) error {
	tip, err := b.tip()
	if err == nil && tip != old {
		return branch.ErrMoved
	}
	return err
}

// Repair finishes the work of an upkeep that was killed after it moved the
// branch and before a checkout had followed. What it cannot finish, the next
// push tries again and reports.
func (b *Branch) Repair(ctx context.Context) {
	for _, c := range b.checkouts() {
		if c.behind() {
			_ = b.repair(ctx, c)
		}
	}
}

func (b *Branch) repair(ctx context.Context, c *checkout) error {
	w, err := newWriter(ctx, b.repo.common)
	if err != nil {
		return err
	}
	defer w.close()
	if err := c.open(ctx, w); err != nil {
		return err
	}
	if err := w.lock(ctx, b.refFile()); err != nil {
		return err
	}
	tip, err := b.tip()
	if err != nil {
		return err
	}
	return c.catchUp(w, tip)
}
