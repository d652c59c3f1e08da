package files

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Draft collects new objects in memory, on top of those of a repository.
type Draft struct {
	base  objects.Reader
	added map[objects.ID]objects.Object
}

// NewDraft returns an empty draft.
func NewDraft(base objects.Reader) *Draft {
	return &Draft{base, map[objects.ID]objects.Object{}}
}

// Read finds an object in the draft or the repository.
func (d *Draft) Read(id objects.ID) (objects.Object, error) {
	if o, ok := d.added[id]; ok {
		return o, nil
	}
	return d.base.Read(id)
}

// Objects returns what has been added.
func (d *Draft) Objects() []objects.Object { return slices.Collect(maps.Values(d.added)) }

// Add adds a commit or a tree.
func (d *Draft) Add(v object.Object) (objects.ID, error) {
	o, err := objects.Encode(v)
	return d.add(o), err
}

func (d *Draft) add(o objects.Object) objects.ID {
	id := o.ID()
	d.added[id] = o
	return id
}

// Write returns the tree that results from writing files into tree. It follows
// no symlink, and replaces nothing but regular files.
func (d *Draft) Write(tree objects.ID, files map[string][]byte) (objects.ID, error) {
	return d.write(".", tree, files)
}

func (d *Draft) write(folder string, tree objects.ID, files map[string][]byte) (id objects.ID, err error) {
	var entries []object.TreeEntry
	if !tree.IsZero() {
		if entries, err = objects.Tree(d, tree); err != nil {
			return id, err
		}
	}
	// slot returns the entry to overwrite, adding it if there is none.
	slot := func(name string, mode filemode.FileMode) *object.TreeEntry {
		i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == name })
		if i < 0 {
			i, entries = len(entries), append(entries, object.TreeEntry{Name: name, Mode: mode})
		}
		return &entries[i]
	}
	subfolders := map[string]map[string][]byte{}
	for name, data := range files {
		if first, rest, nested := strings.Cut(name, "/"); nested {
			if subfolders[first] == nil {
				subfolders[first] = map[string][]byte{}
			}
			subfolders[first][rest] = data
			continue
		}
		e := slot(name, filemode.Regular)
		if e.Mode != filemode.Regular && e.Mode != filemode.Executable {
			return id, inTheWay(path.Join(folder, name), "regular file")
		}
		e.Mode, e.Hash = filemode.Regular, d.add(objects.Blob(data))
	}
	for name, inside := range subfolders {
		e := slot(name, filemode.Dir)
		if e.Mode != filemode.Dir {
			return id, inTheWay(path.Join(folder, name), "folder")
		}
		if e.Hash, err = d.write(path.Join(folder, name), e.Hash, inside); err != nil {
			return id, err
		}
	}
	sort.Sort(object.TreeEntrySorter(entries))
	return d.Add(&object.Tree{Entries: entries})
}

func inTheWay(name, want string) error {
	return fmt.Errorf("cannot write status: %s is not a %s in the repository; remove or rename it", name, want)
}
