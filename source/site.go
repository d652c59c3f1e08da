package source

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/fleet"
	"github.com/upkeep-sh/upkeep/source/internal/memo"
)

// A Site is a working tree to add a cluster to. It need not exist yet.
type Site struct {
	*Snapshot
	// Top is the folder that the paths of its files start at.
	Top string
	// InGit means that it is a checkout, and HasOrigin that it has that remote.
	InGit, HasOrigin bool
}

// A NewFile is a file to create, by its path from the top.
type NewFile struct {
	Path string
	Data []byte
}

// OpenSite reads the working tree that the options name, and writes nothing.
func OpenSite(o Options) (*Site, error) {
	errNoTree := errors.New("new files need a working tree; give --repo a folder or a checkout, and leave out --branch")
	dir, missing := cmp.Or(o.Location, "."), "."
	if o.Branch != "" || urlScheme.MatchString(dir) {
		return nil, errNoTree
	}
	for !scpLike.MatchString(dir) && dir != filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir = filepath.Clean(dir)
		dir, missing = filepath.Dir(dir), path.Join(filepath.Base(dir), missing)
	}
	at, err := locate(Options{Location: dir, Path: o.Path})
	if err == nil && at.workingTree == "" {
		return nil, errNoTree
	} else if err != nil {
		return nil, err
	}
	if at.repository == nil && missing != "." {
		return &Site{Snapshot: &Snapshot{files: embed.FS{}, root: at.root}, Top: filepath.Join(at.workingTree, missing)}, nil
	}
	if at, err = locate(Options{Location: dir, Path: path.Join(missing, filepath.ToSlash(o.Path))}); err != nil {
		return nil, err
	}
	folder, err := files.OpenFolder(at.workingTree)
	if err != nil {
		return nil, fmt.Errorf("read the repository: %w", err)
	}
	site := &Site{Snapshot: &Snapshot{files: folder, root: at.root}, Top: at.workingTree, InGit: at.repository != nil}
	if site.InGit {
		origin, _ := at.repository.Origin() // It only decides what to advise.
		site.HasOrigin = origin != ""
		site.history = history{objects: at.repository.Objects(), memo: memo.New("")}
		if err := site.settleInCheckout(context.Background(), at, o, nil); err != nil {
			return nil, err
		}
	}
	return site, nil
}

// CheckName says why a name cannot be a cluster's, if it cannot.
func (s *Site) CheckName(name string) error { return fleet.CheckClusterName(name) }

// Try resolves a cluster as if its file had been written with this text.
func (s *Site) Try(name string, text []byte) format.Cluster {
	return fleet.Newcomer(s.files, s.root, name, text)
}

// Has reports whether anything is at a path, even a link that leads nowhere.
func (s *Site) Has(name string) bool {
	_, err := fs.Lstat(s.files, name)
	return err == nil
}

// StatusFile returns a status as the loop would write it.
func (s *Site) StatusFile(status format.Status) (NewFile, error) {
	data, err := marshal(status)
	return NewFile{path.Join(statusFolder(s.root), status.Cluster+".yaml"), data}, err
}

// Create writes the files in order. It never replaces one, and each appears
// whole or not at all. After an error it removes those that it has made.
func (s *Site) Create(all []NewFile) error {
	if err := os.MkdirAll(s.Top, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Top)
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
