// Package inputs reads a file tree and records all that it was asked.
//
// A render learns about the world through a [Tree] alone, so two renders with
// the same [Facts] have the same result. The cache relies on that.
package inputs

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Kind is a kind of question. The order is that in which it is safe to ask
// them again: a path is known to be a regular file before it is read.
type Kind int

// The kinds of question, each with its answer. [Facts.Source] hashes these
// numbers, and clusters and status files store it: never change one.
const (
	TypeOf  Kind = 0 // a Type
	Link    Kind = 1 // a symbolic link's target
	Listing Kind = 2 // the names in a folder
	Content Kind = 3 // a file's Git blob ID
	Value   Kind = 4 // a placeholder's value
	Remote  Kind = 5 // a digest of what a URL served
)

// A Question is something that a render needed to know.
type Question struct {
	Kind Kind
	Name string
}

// A Fact is a question and its answer.
type Fact struct {
	Question
	Answer string
}

// Facts holds the answers that a render was given.
type Facts map[Question]string

// Sorted lists the facts by kind, and a folder before what it holds.
func (f Facts) Sorted() []Fact {
	list := make([]Fact, 0, len(f))
	for q, answer := range f {
		list = append(list, Fact{q, answer})
	}
	slices.SortFunc(list, func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
	})
	return list
}

// Digest covers every fact.
func (f Facts) Digest() string {
	h := sha256.New()
	for _, fact := range f.Sorted() {
		fmt.Fprintf(h, "%d %d:%s %d:%s\n", fact.Kind, len(fact.Name), fact.Name, len(fact.Answer), fact.Answer)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// Source digests what went into the result, and not how it was found: listings
// and probes differ between a commit and its checkout, and between builds.
// Status files hold it, so a change to its form would restart every soak.
func (f Facts) Source() string {
	used := maps.Clone(f)
	maps.DeleteFunc(used, func(q Question, _ string) bool { return q.Kind == TypeOf || q.Kind == Listing })
	return used.Digest()
}

// Names lists what was asked about in one way, sorted.
func (f Facts) Names(kind Kind) []string {
	var names []string
	for q := range f {
		if q.Kind == kind {
			names = append(names, q.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Paths lists the files read, the links followed and the outermost folders listed.
func (f Facts) Paths() []string {
	paths := append(f.Names(Content), f.Names(Link)...)
	for _, dir := range f.Names(Listing) {
		if _, inner := f[Question{Listing, path.Dir(dir)}]; !inner || dir == "." {
			paths = append(paths, dir)
		}
	}
	return paths
}

// Missing lists the paths that were looked for in vain.
func (f Facts) Missing() []string {
	return slices.DeleteFunc(f.Names(TypeOf), func(name string) bool {
		return Type(f[Question{TypeOf, name}]) != Absent || !storable(name)
	})
}
