package files

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Tree is the files of one commit. It reads folders and files when first asked for them.
type Tree struct {
	FS
	tree *treeStore
}

// NewTree returns the files of the tree object id.
func NewTree(r objects.Reader, id objects.ID) *Tree {
	t := &treeStore{objects: r, id: id}
	return &Tree{FS{t}, t}
}

// BlobID returns the SHA-1 of a regular file's blob without reading it.
func (t *Tree) BlobID(name string) (string, error) {
	return at(t.FS, "stat", name, true, func(real string, info fs.FileInfo) (string, error) {
		if info.IsDir() {
			return "", errIsFolder
		}
		e, err := t.tree.entry(real)
		return e.Hash.String(), err
	})
}

type treeStore struct {
	objects objects.Reader
	id      objects.ID
	folders sync.Map // real path to []object.TreeEntry, sorted by name
}

func (t *treeStore) entry(name string) (object.TreeEntry, error) {
	if name == "." {
		return object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: t.id}, nil
	}
	entries, err := t.entries(path.Dir(name))
	if err != nil {
		return object.TreeEntry{}, err
	}
	i, ok := slices.BinarySearchFunc(entries, object.TreeEntry{Name: path.Base(name)}, byName)
	if !ok {
		return object.TreeEntry{}, fs.ErrNotExist
	}
	return entries[i], nil
}

func byName(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) }

func (t *treeStore) entries(folder string) ([]object.TreeEntry, error) {
	if known, ok := t.folders.Load(folder); ok {
		return known.([]object.TreeEntry), nil
	}
	e, err := t.entry(folder)
	switch {
	case err != nil:
		return nil, err
	case e.Mode == filemode.Submodule:
		return nil, submoduleError(folder)
	case e.Mode != filemode.Dir:
		return nil, fs.ErrNotExist
	}
	entries, err := objects.Tree(t.objects, e.Hash)
	if err != nil {
		return nil, &ReadError{err}
	}
	// Git checks out no such name, and ".." would send a walk round in circles.
	entries = slices.DeleteFunc(entries, func(e object.TreeEntry) bool {
		return e.Name == "." || e.Name == ".." || isGit(e.Name) || strings.Contains(e.Name, "/")
	})
	slices.SortFunc(entries, byName)
	t.folders.Store(folder, entries)
	return entries, nil
}

func (t *treeStore) lstat(name string) (fs.FileInfo, error) {
	e, err := t.entry(name)
	return treeInfo{t.objects, e}, err
}

func (t *treeStore) list(name string) ([]fs.DirEntry, error) {
	entries, err := t.entries(name)
	list := make([]fs.DirEntry, len(entries))
	for i, e := range entries {
		list[i] = fs.FileInfoToDirEntry(treeInfo{t.objects, e})
	}
	return list, err
}

func (t *treeStore) read(name string) ([]byte, error) {
	e, err := t.entry(name)
	if err != nil {
		return nil, err
	}
	blob, err := t.objects.Read(e.Hash)
	if err != nil {
		return nil, &ReadError{err}
	}
	return bytes.Clone(blob.Data), nil
}

func (t *treeStore) target(link string) (string, error) {
	target, err := t.read(link)
	return string(target), err
}

// A ReadError is a fault of the object store, and says nothing about the commit.
type ReadError struct{ cause error }

// Error gives the cause as text only, so that a lost cache file never reads as
// a file that is absent from the commit.
func (e *ReadError) Error() string { return e.cause.Error() }

// Lost reports whether err is a [ReadError].
func Lost(err error) bool {
	_, ok := errors.AsType[*ReadError](err)
	return ok
}

type treeInfo struct {
	objects objects.Reader
	entry   object.TreeEntry
}

func (i treeInfo) Name() string     { return i.entry.Name }
func (i treeInfo) IsDir() bool      { return i.Mode().IsDir() }
func (treeInfo) ModTime() time.Time { return time.Time{} }
func (treeInfo) Sys() any           { return nil }

func (i treeInfo) Mode() fs.FileMode {
	switch i.entry.Mode {
	case filemode.Dir, filemode.Submodule: // listing a submodule says what it is
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	default:
		return 0o644
	}
}

// Size has to read the blob. One too large for that is past any limit.
func (i treeInfo) Size() int64 {
	if i.IsDir() {
		return 0
	}
	blob, err := i.objects.Read(i.entry.Hash)
	if errors.Is(err, objects.ErrTooLarge) {
		return math.MaxInt64
	}
	return int64(len(blob.Data)) // reading the file reports any other fault
}
