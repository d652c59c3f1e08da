package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/gofrs/flock"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A cache is a folder of packs, and a manifest that says which of them make up
// the branch. Several processes may share it, and anyone may delete it: a view
// reads from open files, and save puts back those that have gone.
//
// With no folder, packs are nameless temporary files.
type cache struct{ dir string }

type manifest struct {
	Tip    string   `json:"tip"`
	Packs  []string `json:"packs"`
	Cloned int64    `json:"cloned"`
}

const (
	manifestFile = "manifest.json"
	lockFile     = "lock"
)

// lock keeps processes from undoing one another's work. It is never held
// across a request, and doing without it costs at worst a download.
func (c cache) lock(ctx context.Context) (unlock func()) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(c.dir, lockFile))
	_, _ = lock.TryLockContext(ctx, 2*time.Millisecond)
	return func() { lock.Close() }
}

// load returns the saved view, if there is a usable one. It shares the packs
// that are open already.
func (c cache) load(ctx context.Context, open *view) (*view, bool) {
	if c.dir == "" {
		return open, true
	}
	defer c.lock(ctx)()
	var m manifest
	text, err := os.ReadFile(filepath.Join(c.dir, manifestFile))
	if err != nil || json.Unmarshal(text, &m) != nil {
		return nil, false
	}
	v := &view{tip: plumbing.NewHash(m.Tip), cloned: m.Cloned}
	for _, name := range m.Packs {
		p := pack{name: name}
		if i := slices.IndexFunc(open.packs, func(p pack) bool { return p.name == name }); i >= 0 && c.holds(open.packs[i]) {
			p = open.packs[i]
		} else if p.Pack, err = objects.OpenPack(filepath.Join(c.dir, name)); err != nil {
			return nil, false
		}
		v.packs = append(v.packs, p)
	}
	return v, v.has(v.tip)
}

// holds reports whether the pack's files are still there.
func (c cache) holds(p pack) bool {
	if c.dir == "" {
		return true
	}
	_, packErr := os.Stat(filepath.Join(c.dir, p.name+".pack"))
	_, indexErr := os.Stat(filepath.Join(c.dir, p.name+".idx"))
	return packErr == nil && indexErr == nil
}

// add stores and indexes the pack that write produces.
func (c cache) add(ctx context.Context, write func(io.Writer) error) (p pack, err error) {
	p.name = "pack-" + rand.Text()
	var files [2]*os.File
	defer func() {
		for _, f := range files {
			if f != nil && err != nil {
				f.Close()
				os.Remove(f.Name())
			}
		}
	}()
	for i, extension := range []string{".pack", ".idx"} {
		if files[i], err = c.create(p.name + extension); err != nil {
			return p, err
		}
	}
	if err := write(files[0]); err != nil {
		return p, err
	}
	p.Pack, err = objects.IndexPack(ctx, files[0], files[1])
	return p, err
}

func (c cache) create(name string) (f *os.File, err error) {
	if c.dir == "" {
		if f, err = os.CreateTemp("", "upkeep-"+name); err != nil {
			return nil, cacheError(err)
		}
		os.Remove(f.Name())
		return f, nil
	}
	for range 10 { // the folder may be deleted as fast as it is made
		if f, err = os.OpenFile(filepath.Join(c.dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			return f, nil
		}
		if errors.Is(err, syscall.ENOTDIR) {
			os.Remove(c.dir)
		}
		if mkdirErr := os.MkdirAll(c.dir, 0o700); mkdirErr != nil {
			err = mkdirErr
		}
	}
	return nil, cacheError(err)
}

func cacheError(cause error) error {
	if e, ok := errors.AsType[*fs.PathError](cause); ok { // a pack's name differs from try to try
		cause = fmt.Errorf("%s: %w", filepath.Dir(e.Path), e.Err)
	}
	return fmt.Errorf("cannot write the Git cache: %s; give --state-dir a writable folder with free space", cause.Error())
}

// save makes v the saved view. It returns an equal one, with packs merged if
// there are too many or their files have gone.
func (c cache) save(ctx context.Context, v *view) (*view, error) {
	if c.dir != "" {
		defer c.lock(ctx)()
	}
	v, err := c.merge(ctx, v)
	if err != nil || c.dir == "" {
		return v, err
	}
	m := manifest{Tip: v.tip.String(), Cloned: v.cloned}
	for _, p := range v.packs {
		m.Packs = append(m.Packs, p.name)
	}
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	// This may delete a pack that another process is downloading; its save puts that back.
	entries, _ := os.ReadDir(c.dir)
	for _, e := range entries {
		name := strings.TrimSuffix(e.Name(), filepath.Ext(e.Name()))
		if e.IsDir() || strings.HasPrefix(name, "pack-") && !slices.Contains(m.Packs, name) {
			os.RemoveAll(filepath.Join(c.dir, e.Name()))
		}
	}
	// Half a manifest does not parse, and so reads as an empty cache.
	if err := os.WriteFile(filepath.Join(c.dir, manifestFile), text, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, cacheError(err)
	}
	return v, nil
}

func (c cache) merge(ctx context.Context, v *view) (*view, error) {
	var sizes []int64
	var packs []*objects.Pack
	for _, p := range v.packs {
		sizes, packs = append(sizes, p.Size()), append(packs, p.Pack)
	}
	keep := mergeFrom(sizes)
	if gone := slices.IndexFunc(v.packs, func(p pack) bool { return !c.holds(p) }); gone >= 0 {
		keep = min(keep, gone)
	}
	if keep == len(packs) {
		return v, nil
	}
	p, err := c.add(ctx, func(w io.Writer) error { return objects.Concatenate(w, packs[keep:]) })
	if err != nil {
		return nil, err
	}
	merged := v.with(v.tip)
	merged.packs = slices.Concat(v.packs[:keep], []pack{p})
	return merged, nil
}
