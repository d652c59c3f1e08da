package source

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/fleet"
)

// A NewFile is a file to create, by its path from the top.
type NewFile struct {
	Path string
	Data []byte
}

// CheckClusterName says why a name cannot be a cluster's, if it cannot.
func CheckClusterName(name string) error { return fleet.CheckClusterName(name) }

// Try resolves a cluster as if its file had been written with this text.
func (w *WorkingTree) Try(name string, text []byte) format.Cluster {
	return fleet.Newcomer(w.files, w.root, name, text)
}

// Has reports whether anything is at a path, even a link that leads nowhere.
func (w *WorkingTree) Has(name string) bool {
	_, err := fs.Lstat(w.files, name)
	return err == nil
}

// StatusFile returns a status as the loop would write it.
func (w *WorkingTree) StatusFile(status format.Status) (NewFile, error) {
	data, err := marshal(status)
	return NewFile{path.Join(statusFolder(w.root), status.Cluster+".yaml"), data}, err
}

// Create writes the files in order. It never replaces one, and each appears
// whole or not at all. After an error it removes those that it has made.
func (w *WorkingTree) Create(all []NewFile) error {
	if err := os.MkdirAll(w.Top, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(w.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	for i, file := range all {
		if err := createWhole(root, file); err != nil {
			for _, made := range all[:i] {
				_ = root.Remove(made.Path)
			}
			return fmt.Errorf("create %s: %w; no file was written", file.Path, err)
		}
	}
	return nil
}

func createWhole(root *os.Root, file NewFile) error {
	dir := path.Dir(file.Path)
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	draft := path.Join(dir, ".upkeep-"+rand.Text())
	defer func() { _ = root.Remove(draft) }()
	if err := root.WriteFile(draft, file.Data, 0o666); err != nil {
		return err
	}
	return root.Link(draft, file.Path) // Unlike a rename, it fails if the name is taken.
}
