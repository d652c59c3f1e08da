package fill

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// Schema says where a document holds further YAML inside its strings.
type Schema int

// The schemas. A builtin plugin's configuration is told by its apiVersion.
const (
	Object Schema = iota
	Kustomization
	plugin
)

// YAML fills a YAML or JSON file, and returns it with its parsed documents,
// whose lines are those of the original. A file without placeholders is
// returned as it is.
//
// Each placeholder first becomes a word that is legal wherever a scalar is.
// Values go in only after parsing, so the parser never sees one.
func YAML(file string, content []byte, schema Schema, lookup Lookup) ([]byte, []*yaml.Node, error) {
	if !bytes.Contains(content, []byte(opening)) {
		docs, err := Parse(fault.Pos{File: file}, content)
		return content, docs, err
	}
	mark := "upkeepQ"
	for bytes.Contains(content, []byte(mark)) {
		mark += "Q"
	}
	f := filler{file: file, lookup: lookup, word: regexp.MustCompile(mark + `(\d+)Z`)}
	marked, err := replace(file, content, func(p placeholder) (string, error) {
		f.found = append(f.found, p)
		return fmt.Sprintf("%s%dZ", mark, len(f.found)-1), nil
	})
	if err != nil {
		return nil, nil, err
	}
	docs, err := Parse(fault.Pos{File: file}, marked)
	if err != nil {
		return nil, nil, err
	}
	filled, err := f.documents(docs, schema)
	return filled, docs, err
}

type filler struct {
	file   string
	lookup Lookup
	word   *regexp.Regexp // what stands in for found[N]
	found  []placeholder
}

func (f *filler) documents(docs []*yaml.Node, schema Schema) ([]byte, error) {
	var out [][]byte
	for _, doc := range docs {
		if err := f.node(doc, schema, nil); err != nil {
			return nil, err
		}
		text, err := yaml.Marshal(doc)
		if err != nil {
			return nil, fault.Pos{File: f.file, Line: doc.Line}.Fault("use only UTF-8 text in vars", "this document is not valid YAML once filled")
		}
		out = append(out, text)
	}
	return bytes.Join(out, []byte("---\n")), nil
}

func (f *filler) node(n *yaml.Node, schema Schema, at location) error {
	n.HeadComment, n.LineComment, n.FootComment = "", "", ""
	// Kustomize would take YAML that begins with a bracket for JSON.
	n.Style &^= yaml.FlowStyle
	switch n.Kind {
	case yaml.ScalarNode:
		return f.scalar(n, schema, at)
	case yaml.MappingNode:
		return f.mapping(n, schema, at)
	}
	for _, item := range n.Content {
		if err := f.node(item, schema, at); err != nil {
			return err
		}
	}
	return nil
}

func (f *filler) mapping(n *yaml.Node, schema Schema, at location) error {
	if Field(n, "apiVersion").Value == "builtin" {
		schema, at = plugin, nil
	}
	var filledKeys []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if f.word.MatchString(key.Value) {
			filledKeys = append(filledKeys, key)
		}
		if err := f.node(key, Object, append(slices.Clip(at), "")); err != nil {
			return err
		}
		inner := append(slices.Clip(at), key.Value)
		if len(at) == 0 && key.Value == "value" && Field(n, "op").Value != "" {
			inner = pointer(Field(n, "path").Value)
		}
		if err := f.node(value, schema, inner); err != nil {
			return err
		}
	}
	for _, key := range filledKeys {
		for i := 0; i < len(n.Content); i += 2 {
			if other := n.Content[i]; other != key && other.Value == key.Value {
				return fault.Pos{File: f.file, Line: key.Line}.Fault("change the key or the value that fills it",
					"once filled, this key repeats the one on line %d", other.Line)
			}
		}
	}
	return nil
}

func (f *filler) scalar(n *yaml.Node, schema Schema, at location) error {
	if f.word.MatchString(n.Value) {
		tag, style := "!!str", yaml.DoubleQuotedStyle
		if f.isSize(n) {
			tag, style = "!!int", 0
		}
		filled, err := f.text(n, schema, at)
		n.Value, n.Tag, n.Style = filled, tag, style
		return err
	}
	// Of the styles, only double quotes are written back faithfully for any text.
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(n.Value, "\n") {
		n.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	return nil
}

// isSize reports whether a scalar is ${upkeep.size} alone and unquoted. That
// is upkeep's own count and no user's text, and "replicas" takes only a number.
func (f *filler) isSize(n *yaml.Node) bool {
	m := f.word.FindStringSubmatch(n.Value)
	i, err := strconv.Atoi(m[1])
	return err == nil && i < len(f.found) && f.found[i].name == "size" && m[0] == n.Value && n.Style == 0
}

func (f *filler) text(n *yaml.Node, schema Schema, at location) (string, error) {
	if at.mayHoldYAML(schema) {
		docs, err := Parse(Inside(f.file, n), []byte(n.Value))
		if err != nil {
			return "", err
		}
		if len(docs) == 0 || docs[0].Kind != yaml.ScalarNode { // a scalar is a file's name
			filled, err := f.documents(docs, Object)
			return string(filled), err
		}
	}
	var failed error
	filled := f.word.ReplaceAllStringFunc(n.Value, func(word string) string {
		i, err := strconv.Atoi(f.word.FindStringSubmatch(word)[1])
		if err != nil || i >= len(f.found) || failed != nil {
			return word
		}
		var value string
		value, failed = f.found[i].value(f.lookup)
		if f.found[i].name == "version" && at.forbidsPlus() {
			return strings.ReplaceAll(value, "+", "-")
		}
		return value
	})
	if schema != Object && at.key() == "literals" {
		filled = keepQuotes(n.Value, filled)
	}
	return filled, failed
}

// Inside returns the position to [Parse] the text of a scalar at.
func Inside(file string, scalar *yaml.Node) fault.Pos {
	if scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return fault.Pos{File: file, Line: scalar.Line}
	}
	return fault.Pos{File: file, Line: max(scalar.Line-1, 0)}
}

// keepQuotes protects quotes that came with a value: Kustomize strips one pair
// from a generator's KEY=VALUE literal.
func keepQuotes(written, filled string) string {
	quoted := func(s string) bool {
		return len(s) >= 2 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'')
	}
	_, before, _ := strings.Cut(written, "=")
	key, after, _ := strings.Cut(filled, "=")
	if quoted(after) && !quoted(before) {
		return key + `="` + after + `"`
	}
	return filled
}
