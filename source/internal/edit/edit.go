// Package edit changes one version in a YAML file, and keeps every other byte.
//
// Start at [Set]. It knows YAML's layouts but not what a file means, and an
// anchor can carry a change further than it sees: read its result again before
// writing it. [Replace] then writes several files, or none.
package edit

import (
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// An Edit is a file with one value set.
type Edit struct {
	Data []byte
	// Line is where the value now stands.
	Line int
	// Shared names an anchor on the way to the value, and a line that uses it.
	Shared string
}

// Set gives the key at path a version, adding the keys that are missing. If it
// holds a mapping, the version goes under "version" in that.
func Set(data []byte, path []string, version string) (Edit, error) {
	encoding := encodingOf(data)
	plain, err := encoding.NewDecoder().Bytes(data)
	if err != nil {
		return Edit{}, err
	}
	root, fault := strict.Parse("", plain)
	if fault != nil || root.Empty() || root.Node().Kind != yaml.MappingNode {
		return Edit{}, fmt.Errorf("the file holds no keys to put %s among", strings.Join(path, "."))
	}
	e := &editor{text: newText(string(plain)), root: root.Node(), version: version}
	at, with := e.inMapping(e.root, path)
	edited := e.string[:at.start] + with + e.string[at.end:]
	data, err = encoding.NewEncoder().Bytes([]byte(edited))
	return Edit{data, newText(edited).lineOf(at.start + len(with)), e.shared}, err
}

// An editor's methods return a span, and what to put in its place.
type editor struct {
	text
	root    *yaml.Node
	version string
	shared  string
}

func (e *editor) inMapping(mapping *yaml.Node, path []string) (span, string) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if key := mapping.Content[i]; resolved(key).Value == path[0] {
			return e.inValue(mapping, key, mapping.Content[i+1], path[1:])
		}
	}
	// A key of the mapping's own also overrides one that << brings.
	if mapping.Style&yaml.FlowStyle == 0 {
		return e.linesAfter(e.lastLine(mapping), mapping.Content[0].Column-1, path)
	}
	brace := e.content(mapping) + 1
	if len(mapping.Content) == 0 {
		return span{brace, brace}, e.entry(path)
	}
	first := mapping.Content[0]
	if line := e.lineOf(brace); first.Line > line {
		end := e.line(line).end
		return span{end, end}, e.newline(line) + strings.Repeat(" ", first.Column-1) + e.entry(path) + ","
	}
	return span{e.start(first), e.start(first)}, e.entry(path) + ", "
}

func (e *editor) inValue(parent, key, value *yaml.Node, path []string) (span, string) {
	e.noteAliases(value)
	isMapping := resolved(value).Kind == yaml.MappingNode
	if isMapping && len(path) == 0 {
		path = []string{"version"}
	}
	switch {
	case value.Kind == yaml.MappingNode:
		return e.inMapping(value, path)
	case isMapping:
		return e.word(value), fmt.Sprintf("{<<: *%s, %s}", value.Value, e.entry(path))
	case value.Value != "" || quoted(value):
		if prefixed.MatchString(resolved(value).Value) && prefixed.MatchString("v"+e.version) {
			e.version = resolved(value).Value[:1] + e.version
		}
		return e.word(value), e.inline(path)
	case len(path) > 0 && parent.Style&yaml.FlowStyle == 0:
		return e.linesAfter(value.Line, key.Column-1+e.indentation(), path)
	}
	return e.afterKey(key, value, e.inline(path))
}

var prefixed = regexp.MustCompile(`^[vV]\d`)

// afterKey gives a value to a key that has none.
func (e *editor) afterKey(key, empty *yaml.Node, value string) (span, string) {
	end := e.word(key).end
	if quoted(key) {
		end++
	}
	switch at := e.skip(end, colon); {
	case empty.Anchor != "":
		at = e.skip(e.start(empty), properties)
		return span{at, at}, " " + value
	case at == end: // as in {web, db}
		return span{at, at}, ": " + value
	case strings.HasPrefix(e.string[at:], " }"), strings.HasPrefix(e.string[at:], " ,"):
		return span{at + 1, at + 1}, value
	default:
		return span{at, at}, " " + value
	}
}

// linesAfter adds a line for each key of path. Each starts with its break, so
// that a file without a final one stays so.
func (e *editor) linesAfter(line, indent int, path []string) (span, string) {
	var lines strings.Builder
	for depth, key := range path {
		lines.WriteString(e.newline(line) + strings.Repeat(" ", indent+depth*e.indentation()) + key + ":")
	}
	end := e.line(line).end
	return span{end, end}, lines.String() + " " + e.version
}

// indentation is how far the file indents its first nested mapping.
func (e *editor) indentation() int {
	for i := 0; i+1 < len(e.root.Content); i += 2 {
		if key, value := e.root.Content[i], e.root.Content[i+1]; value.Kind == yaml.MappingNode && value.Style&yaml.FlowStyle == 0 {
			return max(value.Content[0].Column-key.Column, 1)
		}
	}
	return 2
}

// entry is "a: {b: VERSION}".
func (e *editor) entry(path []string) string { return path[0] + ": " + e.inline(path[1:]) }

func (e *editor) inline(path []string) string {
	if len(path) == 0 {
		return e.version
	}
	return "{" + e.entry(path) + "}"
}

func (e *editor) noteAliases(anchored *yaml.Node) {
	walk(e.root, func(n *yaml.Node) {
		if n.Alias == anchored && e.shared == "" {
			e.shared = fmt.Sprintf("&%s, which line %d uses too", anchored.Anchor, n.Line)
		}
	})
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
