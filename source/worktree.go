package source

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/memo"
)

// A WorkingTree is a folder whose files can be edited and added to. Its Snapshot
// has the very bytes on disk, and may not show what has been written since.
type WorkingTree struct {
	*Snapshot
	// Top is the folder that the paths of its files start at.
	Top string
	// InGit means that it is a checkout, and HasOrigin that it has that remote.
	InGit, HasOrigin bool
}

// OpenWorkingTree refuses the locations that have commits only.
func OpenWorkingTree(o Options) (*WorkingTree, error) {
	at, err := locate(o)
	switch {
	case err != nil:
		return nil, err
	case at.workingTree == "":
		return nil, errors.New("a URL or a bare repository has no files to edit; clone it, and give --repo the clone's folder")
	case o.Branch != "":
		return nil, fmt.Errorf("only the files that are checked out can be edited; switch to %s with git, and leave out --branch", o.Branch)
	}
	w, err := newWorkingTree(at)
	if err != nil {
		return nil, err
	}
	return w, w.checkRoot(at.workingTree)
}

// PrepareWorkingTree is [OpenWorkingTree] for a fleet whose folder need not exist
// yet. It writes nothing, and finds status as [Read] does.
func PrepareWorkingTree(ctx context.Context, o Options) (*WorkingTree, error) {
	errNoTree := errors.New("new files need a working tree; give --repo a folder or a checkout, and leave out --branch")
	if o.Branch != "" || urlScheme.MatchString(o.Location) {
		return nil, errNoTree
	}
	dir, missing := splitAtMissing(cmp.Or(o.Location, "."))
	at, err := locate(Options{Location: dir, Path: o.Path})
	switch {
	case err != nil:
		return nil, err
	case at.workingTree == "":
		return nil, errNoTree
	case at.repository == nil && missing != ".":
		return &WorkingTree{Snapshot: &Snapshot{files: embed.FS{}, root: at.root}, Top: filepath.Join(at.workingTree, missing)}, nil
	}
	if at, err = locate(Options{Location: dir, Path: path.Join(missing, filepath.ToSlash(o.Path))}); err != nil {
		return nil, err
	}
	w, err := newWorkingTree(at)
	if err == nil && w.InGit {
		err = w.settleInCheckout(ctx, at, o, nil)
	}
	return w, err
}

// splitAtMissing returns the part of a path that exists, and the rest.
func splitAtMissing(dir string) (existing, missing string) {
	missing = "."
	for !scpLike.MatchString(dir) && dir != filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir = filepath.Clean(dir)
		dir, missing = filepath.Dir(dir), path.Join(filepath.Base(dir), missing)
	}
	return dir, missing
}

func newWorkingTree(at location) (*WorkingTree, error) {
	s, _, err := readWorkingTree(at)
	w := &WorkingTree{Snapshot: s, Top: at.workingTree, InGit: at.repository != nil}
	if at.problem == nil {
		origin, _ := at.repository.Origin() // It only decides what to advise.
		w.HasOrigin = origin != ""
	}
	return w, err
}

// readWorkingTree also returns the snapshot's files.
func readWorkingTree(at location) (*Snapshot, files.FS, error) {
	folder, err := files.OpenFolder(at.workingTree)
	if err != nil {
		return nil, folder, fmt.Errorf("read the repository: %w", err)
	}
	s := &Snapshot{files: folder, root: at.root}
	if at.problem == nil {
		s.history = history{objects: at.repository.Objects(), memo: memo.New("")}
		s.head = sync.OnceValue(func() (head *Snapshot) {
			if id, err := at.repository.Resolve("HEAD"); err == nil { // A new repository has none.
				head, _ = s.history.snapshot(id, s.root)
			}
			return head
		})
	}
	return s, folder, nil
}
