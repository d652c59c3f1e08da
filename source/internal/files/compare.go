package files

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A State is what a path leads to. Two paths with equal states read the same,
// except through symlinks inside a folder.
type State struct {
	mode  filemode.FileMode
	id    objects.ID
	fault string // why the path leads nowhere
}

// State follows name. An absent path has a state too.
func (t *Tree) State(name string) (State, error) {
	real, _, err := resolve(t.tree, name, true)
	if Lost(err) {
		return State{}, err
	}
	if err != nil {
		return State{fault: err.Error()}, nil //nolint:nilerr // the fault is the state
	}
	e, err := t.tree.entry(real)
	return State{mode: e.Mode, id: e.Hash}, err
}

// Touches reports whether the State of name can depend on the real path folder.
func (t *Tree) Touches(name, folder string) bool {
	seen := &lookups{store: t.tree}
	real, _, err := resolve(seen, name, true)
	return Lost(err) || slices.Contains(seen.names, folder) ||
		err == nil && (real == "." || strings.HasPrefix(folder, real+"/")) ||
		// The folder's first file brings its parents into being.
		errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(folder, seen.names[len(seen.names)-1]+"/")
}

type lookups struct {
	store
	names []string
}

func (l *lookups) lstat(name string) (fs.FileInfo, error) {
	l.names = append(l.names, name)
	return l.store.lstat(name)
}

// RealPath returns name with its symlinks followed, or as it is if it leads nowhere.
func (t *Tree) RealPath(name string) (string, error) {
	real, _, err := resolve(t.tree, name, true)
	if Lost(err) {
		return "", err
	}
	if err != nil {
		real = name
	}
	return real, nil
}

// DigestWithout identifies all of the tree but the real path folder.
func (t *Tree) DigestWithout(folder string) (objects.ID, error) {
	sum := sha1.New()
	at := "."
	for element := range strings.SplitSeq(folder, "/") {
		entries, err := t.tree.entries(at)
		if Lost(err) {
			return objects.ID{}, err
		}
		for _, e := range entries {
			if e.Name != element || e.Mode != filemode.Dir {
				fmt.Fprintf(sum, "%o %s/%s\x00%s", uint32(e.Mode), at, e.Name, e.Hash[:])
			}
		}
		at = path.Join(at, element)
	}
	return objects.ID(sum.Sum(nil)), nil
}

// A Difference is a regular file that two trees do not agree on. The zero ID stands for its absence.
type Difference struct {
	Name     string
	Old, New objects.ID
}

// Diff lists the regular files under the real path folder that were added,
// changed or removed between old and t.
func (t *Tree) Diff(old *Tree, folder string) ([]Difference, error) {
	before, after := map[string]objects.ID{}, map[string]objects.ID{}
	if err := errors.Join(old.tree.collect(folder, before), t.tree.collect(folder, after)); err != nil {
		return nil, err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	var list []Difference
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if before[name] != after[name] {
			list = append(list, Difference{name, before[name], after[name]})
		}
	}
	return list, nil
}

func (t *treeStore) collect(folder string, into map[string]objects.ID) error {
	entries, err := t.entries(folder)
	if Lost(err) {
		return err
	}
	for _, e := range entries {
		switch name := path.Join(folder, e.Name); e.Mode {
		case filemode.Dir:
			if err := t.collect(name, into); err != nil {
				return err
			}
		case filemode.Regular, filemode.Executable:
			into[name] = e.Hash
		}
	}
	return nil
}
