package fill

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// maxAliased bounds the nodes that one document's aliases may expand to.
const maxAliased = 1_000_000

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// Parse returns the root of each document that is not empty. Content begins on
// the line after at.Line, and the nodes' lines count from there.
func Parse(at fault.Pos, content []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, invalid(at, err)
		}
		root := doc.Content[0]
		if root.Tag == "!!null" && root.Kind == yaml.ScalarNode {
			continue
		}
		written := 0
		Walk(root, func(n *yaml.Node) {
			n.Line += at.Line
			written++
		})
		// Kustomize expands aliases without a limit, and a stack overflow cannot be recovered from.
		if budget := written + maxAliased; !expands(root, map[*yaml.Node]bool{}, &budget) {
			return nil, fault.Pos{File: at.File, Line: root.Line}.Fault("write the values out without aliases",
				"this document's aliases contain themselves or expand to over a million values")
		}
		roots = append(roots, root)
	}
}

func invalid(at fault.Pos, err error) error {
	m := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	at.Line += line
	cause, remedy := m[2], "correct the YAML at or just after that line"
	switch {
	case strings.HasPrefix(cause, "unknown anchor"): // the parser's only message that quotes its input
		cause, remedy = "an alias has no anchor", "quote any value that begins with *"
	case line == 0:
		remedy = "correct the YAML, and save the file as UTF-8"
	}
	return at.Fault(remedy, "invalid YAML: %s", cause)
}

func expands(n *yaml.Node, open map[*yaml.Node]bool, budget *int) bool {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if *budget--; *budget < 0 || open[n] {
		return false
	}
	if n.Anchor != "" {
		open[n] = true
		defer delete(open, n)
	}
	for _, child := range n.Content {
		if !expands(child, open, budget) {
			return false
		}
	}
	return true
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
