package preflight

import (
	"regexp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A File is one that went into a render. Kustomize does not say which line gave
// which field, and placeholders keep a file from parsing, so its text is searched.
type File struct{ Name, Text string }

var (
	identityField = regexp.MustCompile(`\b(apiVersion|kind|name)["']?\s*:\s*["']?([\w./:-]+)`)
	imageField    = regexp.MustCompile(`^[\s-]*image:`)
)

// A Declaration is a document in a file, by what may identify an object.
type Declaration struct {
	at           format.Place
	kinds, names []string
	nested       bool
}

// Declarations indexes the documents of some files by each apiVersion that they name.
func Declarations(files []File) map[string][]Declaration {
	index := map[string][]Declaration{}
	for _, file := range files {
		var kinds, names []string
		versions := map[string]Declaration{}
		for i, line := range strings.Split(file.Text+"\n---", "\n") {
			if strings.HasPrefix(line, "---") {
				for version, d := range versions {
					d.kinds, d.names = kinds, names
					index[version] = append(index[version], d)
				}
				kinds, names, versions = nil, nil, map[string]Declaration{}
			}
			if isComment(line) || !strings.Contains(line, "apiVersion") && !strings.Contains(line, "kind") && !strings.Contains(line, "name") {
				continue
			}
			for _, m := range identityField.FindAllStringSubmatch(line, -1) {
				switch _, named := versions[m[2]]; {
				case m[1] == "kind":
					kinds = append(kinds, m[2])
				case m[1] == "name":
					names = append(names, m[2])
				case !named || line[0] != ' ':
					versions[m[2]] = Declaration{at: format.Place{File: file.Name, Line: i + 1}, nested: line[0] == ' '}
				}
			}
		}
	}
	return index
}

// Declared returns the place of the declaration that fits an object best, if any does.
func Declared(object state.Ref, among []Declaration) (at format.Place) {
	best := 0
	for _, d := range among {
		fit := 1
		if !d.nested { // as opposed to a reference to the object, or an item of a List
			fit += 3
		}
		if slices.Contains(d.names, object.Name) {
			fit += 2
		} else if slices.ContainsFunc(d.names, func(name string) bool { return strings.Contains(object.Name, name) }) {
			fit++ // Kustomize may have added a prefix.
		}
		if fit > best && slices.Contains(d.kinds, object.Kind) {
			best, at = fit, d.at
		}
	}
	return at
}

// Lines returns where the files spell out each of the copies that a render has.
func (s Stale) Lines(files []File, copies map[state.Replacement][]Mention) map[state.Replacement][]format.Place {
	places := map[state.Replacement][]format.Place{}
	for _, file := range files {
		for i, line := range strings.Split(file.Text, "\n") {
			for _, r := range references(line) {
				missed, ok := s.Missed(r)
				if !ok || isComment(line) {
					continue
				}
				// A kustomization may have overridden a container's image, but not a script's.
				rendered := slices.ContainsFunc(copies[missed], func(m Mention) bool { return m.keyed || !imageField.MatchString(line) })
				if at := (format.Place{File: file.Name, Line: i + 1}); rendered && !slices.Contains(places[missed], at) {
					places[missed] = append(places[missed], at)
				}
			}
		}
	}
	return places
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }
