package files

import (
	"io/fs"
	"path"
	"slices"
)

// Without returns the tree as if it had nothing at the real path folder, by
// whatever symlink that is reached.
func (t *Tree) Without(folder string) *Tree { return &Tree{FS{without{t.tree, folder}}, t.tree} }

type without struct {
	store
	folder string
}

func (w without) lstat(name string) (fs.FileInfo, error) {
	if name == w.folder {
		return nil, fs.ErrNotExist
	}
	return w.store.lstat(name)
}

func (w without) list(name string) ([]fs.DirEntry, error) {
	entries, err := w.store.list(name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return path.Join(name, e.Name()) == w.folder }), err
}
