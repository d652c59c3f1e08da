package fill

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

var (
	syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	control     = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`)
)

// Parse returns the root of each document that is not empty. Content begins on
// the line after at.Line, and the nodes' lines count from there.
func Parse(at fault.Pos, content []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, invalid(at, content, err)
		}
		root := doc.Content[0]
		if root.Tag == "!!null" && root.Kind == yaml.ScalarNode {
			continue
		}
		Walk(root, func(n *yaml.Node) { n.Line += at.Line })
		// A stack overflow, here or in Kustomize, cannot be recovered from.
		switch depth, pos := (sizes{}).of(root).depth, (fault.Pos{File: at.File, Line: root.Line}); {
		case depth >= vast:
			return nil, pos.Fault("write the values out without aliases", "an alias in this document is inside its own anchor")
		case depth > maxDepth:
			return nil, pos.Fault("look for brackets or indentation gone astray", "this document is nested deeper than the limit of %d levels", maxDepth)
		}
		roots = append(roots, root)
	}
}

// invalid words a syntax error, and looks for the causes that cannot be seen in an editor.
func invalid(at fault.Pos, content []byte, err error) error {
	m := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	line = max(line, 1) // the parser leaves the first line unnamed
	cause, remedy := m[2], "correct the YAML at or just after that line"

	lines := strings.Split(string(content), "\n")
	// found moves line to the first of lines[from:to] that has a trait.
	found := func(from, to int, has func(string) bool) bool {
		from = min(max(from, 0), len(lines))
		i := slices.IndexFunc(lines[from:min(to, len(lines))], has)
		if i >= 0 {
			line = from + i + 1
		}
		return i >= 0
	}
	anchor, noAnchor := strings.CutPrefix(cause, "unknown anchor '")
	switch {
	case noAnchor: // the parser's only message that quotes its input
		anchor, _, _ = strings.Cut(anchor, "'")
		found(0, len(lines), func(l string) bool { return strings.Contains(l, "*"+anchor) })
		cause, remedy = "an alias has no anchor", "quote any value that begins with *"
	case found(0, len(lines), func(l string) bool { return !utf8.ValidString(l) || control.MatchString(l) }):
		cause, remedy = "this line is not UTF-8 text", "save the file as UTF-8, without control characters"
	case found(line-1, line+1, func(l string) bool { return strings.HasPrefix(l, "```") }):
		cause, remedy = "a Markdown fence was pasted in", "delete the lines of backticks"
	case found(line-1, line+1, func(l string) bool { return strings.HasPrefix(strings.TrimLeft(l, " "), "\t") }):
		cause, remedy = "this line is indented with a tab", "indent with spaces"
	case found(line-2, line+1, func(l string) bool { return strings.Contains(l, "\u00a0") }):
		cause, remedy = "this line has a no-break space", "type an ordinary space in its place"
	}
	at.Line += line
	return at.Fault(remedy, "invalid YAML: %s", cause)
}

// Walk visits n and all below it as written, without following aliases.
func Walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		Walk(child, visit)
	}
}

// Field returns the value of key in a mapping, or an empty node.
func Field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if value := mapping.Content[i+1]; mapping.Content[i].Value == key {
			if value.Kind == yaml.AliasNode {
				return value.Alias
			}
			return value
		}
	}
	return &yaml.Node{}
}
