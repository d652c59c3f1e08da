package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A checkout is a working tree that has the branch checked out. Were it left
// behind, git would show upkeep's commit as staged in reverse, and the user's
// next commit would undo it.
type checkout struct {
	top, gitDir string
	objects     objects.Reader
	index       *indexFile // once open
}

func (b *Branch) checkouts() (list []*checkout) {
	add := func(top, gitDir string) {
		if info, err := os.Stat(top); err == nil && info.IsDir() && headBranch(gitDir) == b.name {
			list = append(list, &checkout{top: top, gitDir: gitDir, objects: b.objects})
		}
	}
	add(b.mainTop, b.repo.common)
	linked, _ := os.ReadDir(filepath.Join(b.repo.common, "worktrees")) // usually absent
	for _, e := range linked {
		gitDir := filepath.Join(b.repo.common, "worktrees", e.Name())
		if gitDir == b.repo.gitDir && b.repo.Top != "" {
			add(b.repo.Top, gitDir) // it may have been moved since git noted its place
		} else if dotGit := readLine(filepath.Join(gitDir, "gitdir")); dotGit != "" {
			add(filepath.Dir(from(gitDir, dotGit)), gitDir)
		}
	}
	return list
}

// open locks and reads the index.
func (c *checkout) open(ctx context.Context, w *writer) (err error) {
	name := filepath.Join(c.gitDir, "index")
	if err := w.lock(ctx, name); err != nil {
		return err
	}
	c.index, err = readIndex(name)
	return err
}

func (c *checkout) promiseFile() string { return filepath.Join(c.gitDir, "upkeep-pending") }

// interrupted reports whether an upkeep has begun to update the checkout and not finished.
func (c *checkout) interrupted() bool {
	return readLine(c.promiseFile()) != "" || marked(filepath.Join(c.gitDir, "index"))
}

// promise notes, before the branch moves, which commit the checkout is at.
func (c *checkout) promise(w *writer, u branch.Update) error {
	return w.replace(c.promiseFile(), fmt.Appendf(nil, "%s %s\n", u.Old, u.Folder), time.Time{})
}

// catchUp keeps a promise, if there is one, by bringing its folder to tip.
// Whatever the user has changed, staged or not, stays. It can be repeated.
func (c *checkout) catchUp(w *writer, tip objects.ID) error {
	old, folder, promised := strings.Cut(readLine(c.promiseFile()), " ")
	if !promised {
		return nil
	}
	changes, err := c.diff(plumbing.NewHash(old), tip, folder)
	if err == nil {
		err = c.apply(w, changes)
	}
	// A commit that git has pruned since is no longer anything to catch up from.
	if err != nil && !errors.Is(err, objects.ErrMissing) {
		return fmt.Errorf("update the status files in %s: %w", c.top, err)
	}
	return os.Remove(c.promiseFile())
}

func (c *checkout) diff(old, tip objects.ID, folder string) ([]files.Difference, error) {
	before, err := objects.Commit(c.objects, old)
	if err != nil {
		return nil, err
	}
	after, err := objects.Commit(c.objects, tip)
	if err != nil {
		return nil, err
	}
	return files.NewTree(c.objects, after.TreeHash).Diff(files.NewTree(c.objects, before.TreeHash), folder)
}

func (c *checkout) apply(w *writer, changes []files.Difference) error {
	root, err := os.OpenRoot(c.top)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range changes {
		if change.New.IsZero() || !c.index.holds(change.Name, change.Old) {
			continue // upkeep deletes no file, and the user has staged this one
		}
		if !c.index.sparse(change.Name) && unedited(root, change) {
			if err := c.write(root, change); err != nil {
				return err
			}
		}
		c.index.set(change.Name, change.New)
	}
	return c.index.save(w)
}

// unedited reports whether the working tree has the file as it was before the change.
func unedited(root *os.Root, change files.Difference) bool {
	for folder := path.Dir(change.Name); folder != "."; folder = path.Dir(folder) {
		if info, err := root.Lstat(folder); err == nil && !info.IsDir() {
			return false
		}
	}
	info, err := root.Lstat(change.Name)
	if err != nil || !info.Mode().IsRegular() {
		return errors.Is(err, fs.ErrNotExist) && change.Old.IsZero()
	}
	data, err := root.ReadFile(change.Name)
	withLF := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) // core.autocrlf
	return err == nil && (objects.Blob(data).ID() == change.Old || objects.Blob(withLF).ID() == change.Old)
}

// write replaces the file at one stroke: half of one would pass for the user's edit.
func (c *checkout) write(root *os.Root, change files.Difference) error {
	blob, err := c.objects.Read(change.New)
	if err != nil {
		return err
	}
	folder := path.Dir(change.Name)
	if err := root.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	temp := path.Join(folder, ".upkeep-temp")
	_ = root.Remove(temp)
	if err := root.WriteFile(temp, blob.Data, 0o666); err != nil {
		return err
	}
	return root.Rename(temp, change.Name)
}
