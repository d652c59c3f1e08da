package inputs

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// Type says what is at a path.
type Type string

// What can be at a path.
const (
	Absent  Type = "absent"
	File    Type = "file"
	Folder  Type = "folder"
	symlink Type = "link"
	special Type = "special"
)

const (
	// MaxFile is the most bytes that a file may have.
	MaxFile = 32 << 20

	maxLinks = 40  // on one path, as on Linux
	maxName  = 255 // bytes in a file's name
)

// A Tree reads a repository without ever leaving it, and asks each question
// once. It is not safe for concurrent use.
type Tree struct {
	fsys  fs.FS
	Facts Facts
}

// NewTree returns a Tree that knows nothing yet.
func NewTree(fsys fs.FS) *Tree { return &Tree{fsys: fsys, Facts: Facts{}} }

// Aside returns a Tree of the same files, whose questions are recorded apart.
func (t *Tree) Aside() *Tree { return NewTree(t.fsys) }

// Resolve follows the links in name. The path that it returns has none, and is
// what Read and List take.
func (t *Tree) Resolve(name string) (string, Type, error) {
	at, typ := ".", Folder
	var followed []string
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		step := rest[0]
		rest = rest[1:]
		switch {
		case typ != Folder:
			return name, Absent, nil
		case step == ".." && at == ".":
			return "", Absent, leaves(name, followed)
		case step == "" || step == "." || step == "..":
			at = path.Join(at, step)
			continue
		}
		next := path.Join(at, step)
		answer, err := t.Ask(Question{TypeOf, next})
		if err != nil {
			return "", Absent, err
		}
		if Type(answer) != symlink {
			at, typ = next, Type(answer)
			continue
		}
		target, err := t.Ask(Question{Link, next})
		if err != nil {
			return "", Absent, err
		}
		followed = append(followed, next)
		if len(followed) > maxLinks {
			return "", Absent, fault.New("point the link at a file or a folder", "the link %s leads round in a loop", followed[0])
		}
		if path.IsAbs(target) {
			return "", Absent, leaves(name, followed)
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	if typ == special {
		return "", Absent, fault.New("commit its content as ordinary files", "%s is neither a file nor a folder", at)
	}
	return at, typ, nil
}

func leaves(name string, followed []string) error {
	const remedy = "copy what it points to into the repository, and use a relative path"
	if len(followed) > 0 {
		return fault.New(remedy, "the link %s leads out of the repository", followed[len(followed)-1])
	}
	return fault.New(remedy, "%s is outside the repository", name)
}

// Read returns a file's content.
func (t *Tree) Read(name string) ([]byte, error) {
	content, err := t.read(name)
	if err != nil {
		return nil, err
	}
	t.Facts[Question{Content, name}] = BlobID(content)
	return content, nil
}

func (t *Tree) read(name string) ([]byte, error) {
	if info, err := fs.Stat(t.fsys, name); err == nil && info.Size() > MaxFile {
		return nil, fault.Pos{File: name}.Fault("split it among several components", "this file is larger than the limit of %d MiB", MaxFile>>20)
	}
	return fs.ReadFile(t.fsys, name)
}

// List returns the names in a folder, sorted and without the hidden ones.
func (t *Tree) List(dir string) ([]string, error) {
	names, err := t.Ask(Question{Listing, dir})
	if names == "" {
		return nil, err
	}
	return strings.Split(names, "/"), nil
}

// Ask answers a question about the tree and records the fact.
func (t *Tree) Ask(q Question) (string, error) {
	if answer, ok := t.Facts[q]; ok {
		return answer, nil
	}
	answer, err := t.find(q)
	if err != nil {
		return "", err
	}
	t.Facts[q] = answer
	return answer, nil
}

func (t *Tree) find(q Question) (string, error) {
	switch q.Kind {
	case TypeOf:
		typ, err := t.typeOf(q.Name)
		return string(typ), err
	case Link:
		return fs.ReadLink(t.fsys, q.Name)
	case Listing:
		entries, err := fs.ReadDir(t.fsys, q.Name)
		var names []string
		for _, e := range entries {
			if !strings.HasPrefix(e.Name(), ".") {
				names = append(names, e.Name())
			}
		}
		slices.Sort(names)
		return strings.Join(names, "/"), err
	case Content:
		if commit, ok := t.fsys.(interface{ BlobID(string) (string, error) }); ok {
			return commit.BlobID(q.Name)
		}
		content, err := t.read(q.Name)
		return BlobID(content), err
	}
	return "", fmt.Errorf("a tree cannot answer question %d about %s", q.Kind, q.Name)
}

func (t *Tree) typeOf(name string) (Type, error) {
	if !storable(name) {
		return Absent, nil
	}
	info, err := fs.Lstat(t.fsys, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Absent, nil
	case err != nil:
		return Absent, err
	case info.Mode().IsRegular():
		return File, nil
	case info.IsDir():
		return Folder, nil
	case info.Mode()&fs.ModeSymlink != 0:
		return symlink, nil
	}
	return special, nil
}

// storable reports whether a commit could hold name. That rules out a
// checkout's .git, where credentials may be.
func storable(name string) bool {
	base := path.Base(name)
	return fs.ValidPath(name) && len(base) <= maxName && !strings.ContainsRune(base, 0) && !strings.EqualFold(base, ".git")
}

// BlobID returns the name that Git gives to content.
func BlobID(content []byte) string {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", len(content))
	h.Write(content)
	return fmt.Sprintf("%x", h.Sum(nil))
}
