package files

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// OpenFolder returns the files under dir, whatever Git thinks of them. It
// leaves out .git, which no commit has and which may hold credentials.
func OpenFolder(dir string) (FS, error) {
	root, err := os.OpenRoot(dir) // closed by the garbage collector
	if err != nil {
		return FS{}, err
	}
	f := &folder{root: root}
	var modules config.Config
	if text, err := (FS{f}).ReadFile(".gitmodules"); err == nil && config.NewDecoder(bytes.NewReader(text)).Decode(&modules) == nil {
		for _, module := range modules.Section("submodule").Subsections {
			if name := path.Clean(module.Option("path")); name != "." && f.isSubmodule(name) {
				f.submodules = append(f.submodules, name)
			}
		}
	}
	return FS{f}, nil
}

type folder struct {
	root       *os.Root
	submodules []string
}

// isSubmodule tells a submodule, checked out or not, from a folder whose
// entry in .gitmodules has been left behind.
func (f *folder) isSubmodule(name string) bool {
	entries, err := fs.ReadDir(f.root.FS(), name)
	return errors.Is(err, fs.ErrNotExist) || err == nil && (len(entries) == 0 || slices.ContainsFunc(entries, isGitEntry))
}

func isGit(name string) bool        { return strings.EqualFold(name, ".git") }
func isGitEntry(e fs.DirEntry) bool { return isGit(e.Name()) }

func (f *folder) lstat(name string) (fs.FileInfo, error) {
	if parent := path.Dir(name); slices.Contains(f.submodules, parent) {
		return nil, submoduleError(parent)
	}
	if isGit(path.Base(name)) {
		return nil, fs.ErrNotExist
	}
	return fs.Lstat(f.root.FS(), name)
}

func (f *folder) list(name string) ([]fs.DirEntry, error) {
	if slices.Contains(f.submodules, name) {
		return nil, submoduleError(name)
	}
	entries, err := fs.ReadDir(f.root.FS(), name)
	return slices.DeleteFunc(entries, isGitEntry), err
}

func (f *folder) read(name string) ([]byte, error) { return f.root.ReadFile(name) }

func (f *folder) target(link string) (string, error) {
	target, err := f.root.Readlink(link)
	return filepath.ToSlash(target), err
}
