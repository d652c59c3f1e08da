package objects

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/objfile"
)

// A Dir is a repository's objects folder, which git may write to and repack
// at any moment.
type Dir struct {
	paths []string // its own, then those that it borrows from

	mu    sync.Mutex
	packs map[string]*Pack // replaced, never changed
}

// OpenDir returns the objects in path and in its alternates.
func OpenDir(path string) *Dir {
	const maxAlternates = 32 // they can form a cycle through symlinks
	paths := []string{path}
	for i := 0; i < min(len(paths), maxAlternates); i++ {
		list, _ := os.ReadFile(filepath.Join(paths[i], "info", "alternates")) // usually absent
		for line := range strings.Lines(string(list)) {
			other := strings.TrimSpace(line)
			if other == "" || other[0] == '#' {
				continue
			}
			if !filepath.IsAbs(other) {
				other = filepath.Join(paths[i], other)
			}
			if !slices.Contains(paths, other) {
				paths = append(paths, other)
			}
		}
	}
	return &Dir{paths: paths}
}

// Read implements [Reader].
func (d *Dir) Read(id ID) (Object, error) {
	d.mu.Lock()
	packs := d.packs
	d.mu.Unlock()
	o, err := d.read(id, packs)
	// git gc writes an object's new home before it deletes the old one, so a
	// fresh list finds it, unless another gc has overtaken that list too.
	for try := 0; try < 3 && errors.Is(err, ErrMissing); try++ {
		packs, scanErr := d.Rescan()
		if o, err = d.read(id, packs); err != nil && scanErr != nil {
			return o, scanErr
		}
	}
	return o, err
}

func (d *Dir) read(id ID, packs map[string]*Pack) (Object, error) {
	failure := ErrMissing
	for _, p := range packs {
		o, err := p.Read(id)
		if err == nil {
			return o, nil
		}
		if !errors.Is(err, ErrMissing) {
			failure = err
		}
	}
	for _, dir := range d.paths {
		name := loosePath(dir, id)
		o, err := readLoose(name, id)
		if err == nil {
			return o, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			failure = damaged(name, err)
		}
	}
	return Object{}, failure
}

// Rescan picks up new packs and lets go of deleted ones. It returns those
// that could be opened, even with an error.
func (d *Dir) Rescan() (map[string]*Pack, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	packs := map[string]*Pack{}
	var failure error
	for _, dir := range d.paths {
		entries, _ := os.ReadDir(filepath.Join(dir, "pack")) // may be absent
		for _, e := range entries {
			base, ok := strings.CutSuffix(filepath.Join(dir, "pack", e.Name()), ".idx")
			if !ok {
				continue
			}
			if p := d.packs[base]; p != nil {
				packs[base] = p
			} else if p, err := OpenPack(base); err == nil {
				packs[base] = p
			} else if !errors.Is(err, fs.ErrNotExist) {
				failure = err
			}
		}
	}
	d.packs = packs
	return packs, failure
}

func loosePath(dir string, id ID) string {
	hex := id.String()
	return filepath.Join(dir, hex[:2], hex[2:])
}

func readLoose(name string, id ID) (o Object, err error) {
	file, err := os.Open(name)
	if err != nil {
		return o, err
	}
	defer file.Close()
	r, err := objfile.NewReader(file)
	if err != nil {
		return o, err
	}
	defer r.Close()
	var size int64
	if o.Type, size, err = r.Header(); err != nil {
		return o, err
	}
	if size > maxLoaded {
		return o, errLoaded
	}
	if o.Data, err = io.ReadAll(io.LimitReader(r, size+1)); err == nil && r.Hash() != id {
		err = errChecksum
	}
	return o, err
}

// Write stores the objects as loose files. Each appears whole or not at all.
func (d *Dir) Write(list []Object) error {
	info, err := os.Stat(d.paths[0])
	if err != nil {
		return err
	}
	var buffer bytes.Buffer
	z := zlib.NewWriter(&buffer)
	for _, o := range list {
		name := loosePath(d.paths[0], o.ID())
		// A new time keeps git gc from pruning a copy that was unreachable until now.
		if now := time.Now(); os.Chtimes(name, now, now) == nil {
			continue
		}
		buffer.Reset()
		z.Reset(&buffer)
		if _, err := z.Write(append(o.header(), o.Data...)); err != nil {
			return err
		}
		if err := z.Close(); err != nil {
			return err
		}
		if err := writeLoose(name, buffer.Bytes(), info.Mode()); err != nil {
			return err
		}
	}
	return nil
}

// writeLoose follows the mode of the objects folder, so that a repository
// that a group shares stays shared.
func writeLoose(name string, data []byte, mode fs.FileMode) error {
	folder := filepath.Dir(name)
	temp, err := os.CreateTemp(filepath.Dir(folder), "tmp_obj_") // a name that git gc cleans up
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(mode&0o444), temp.Close()); err != nil {
		return err
	}
	for range 5 { // git gc removes empty folders
		if err = os.Rename(temp.Name(), name); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if os.Mkdir(folder, mode.Perm()) == nil {
			_ = os.Chmod(folder, mode) // undoes the umask, where the file system has modes
		}
	}
	return err
}
