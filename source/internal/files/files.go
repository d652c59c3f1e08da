// Package files shows a commit's [Tree] or a working tree ([OpenFolder]) as an fs.FS.
//
// Both go through one resolver, so a check of a working tree and a pass on its
// commit agree about symlinks and submodules.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

var (
	errOutside   = errors.New("a symlink leads outside the repository; keep the file in the repository")
	errLoop      = errors.New("too many levels of symlinks")
	errIsFolder  = errors.New("is a folder")
	errNotFolder = errors.New("is not a folder")
)

func submoduleError(name string) error {
	return fmt.Errorf("%s is a Git submodule, which upkeep does not read; commit its files to this repository", name)
}

// A store holds files under real paths: those with no symlink before their last element.
type store interface {
	lstat(name string) (fs.FileInfo, error)
	list(name string) ([]fs.DirEntry, error)
	read(name string) ([]byte, error)
	target(link string) (string, error)
}

// FS follows the symlinks of a store as long as they stay inside it.
type FS struct{ store store }

// resolve returns the real path of name and what is there. It follows a
// symlink in the last element only if told to.
func resolve(s store, name string, follow bool) (string, fs.FileInfo, error) {
	if !fs.ValidPath(name) {
		return "", nil, fs.ErrInvalid
	}
	const maxLinks = 40
	at, rest := ".", strings.Split(name, "/")
	var info fs.FileInfo
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		if next == ".." {
			return "", nil, errOutside
		}
		var err error
		if info, err = s.lstat(next); err != nil {
			return "", nil, err
		}
		if info.Mode().Type() != fs.ModeSymlink || len(rest) == 0 && !follow {
			if len(rest) > 0 && !info.IsDir() {
				return "", nil, fs.ErrNotExist
			}
			at = next
			continue
		}
		if links++; links > maxLinks {
			return "", nil, errLoop
		}
		target, err := s.target(next)
		if err != nil {
			return "", nil, err
		}
		if path.IsAbs(target) {
			return "", nil, errOutside
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, renamed{info, path.Base(name)}, nil
}

// at calls do on the resolved name, and names the path as given in any error.
func at[T any](f FS, op, name string, follow bool, do func(real string, info fs.FileInfo) (T, error)) (result T, err error) {
	real, info, err := resolve(f.store, name, follow)
	if err == nil {
		result, err = do(real, info)
	}
	if err == nil {
		return result, nil
	}
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the outermost is replaced
		err = inner.Err
	}
	return result, &fs.PathError{Op: op, Path: name, Err: err}
}

func infoOf(_ string, info fs.FileInfo) (fs.FileInfo, error) { return info, nil }

// Stat implements fs.StatFS.
func (f FS) Stat(name string) (fs.FileInfo, error) { return at(f, "stat", name, true, infoOf) }

// Lstat implements fs.ReadLinkFS.
func (f FS) Lstat(name string) (fs.FileInfo, error) { return at(f, "lstat", name, false, infoOf) }

// ReadLink implements fs.ReadLinkFS.
func (f FS) ReadLink(name string) (string, error) {
	return at(f, "readlink", name, false, func(real string, info fs.FileInfo) (string, error) {
		if info.Mode().Type() != fs.ModeSymlink {
			return "", fs.ErrInvalid
		}
		return f.store.target(real)
	})
}

// ReadFile implements fs.ReadFileFS.
func (f FS) ReadFile(name string) ([]byte, error) { return at(f, "open", name, true, f.readFile) }

func (f FS) readFile(real string, info fs.FileInfo) ([]byte, error) {
	if info.IsDir() {
		if _, err := f.store.list(real); err != nil {
			return nil, err
		}
		return nil, errIsFolder
	}
	if !info.Mode().IsRegular() { // a named pipe would block for ever
		return nil, errors.New("is not a regular file")
	}
	return f.store.read(real)
}

// ReadDir implements fs.ReadDirFS.
func (f FS) ReadDir(name string) ([]fs.DirEntry, error) { return at(f, "open", name, true, f.readDir) }

func (f FS) readDir(real string, info fs.FileInfo) ([]fs.DirEntry, error) {
	if !info.IsDir() {
		return nil, errNotFolder
	}
	entries, err := f.store.list(real)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Open implements fs.FS.
func (f FS) Open(name string) (fs.File, error) {
	return at(f, "open", name, true, func(real string, info fs.FileInfo) (fs.File, error) {
		if info.IsDir() {
			entries, err := f.readDir(real, info)
			if err != nil {
				return nil, err
			}
			return &openFolder{handle{info}, entries}, nil
		}
		data, err := f.readFile(real, info)
		if err != nil {
			return nil, err
		}
		return openFile{handle{info}, bytes.NewReader(data)}, nil
	})
}

// renamed describes a symlink's target under the link's name.
type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

type handle struct{ info fs.FileInfo }

func (h handle) Stat() (fs.FileInfo, error) { return h.info, nil }
func (handle) Close() error                 { return nil }

type openFile struct {
	handle
	*bytes.Reader
}

type openFolder struct {
	handle
	unread []fs.DirEntry
}

func (d *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: errIsFolder}
}

func (d *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
