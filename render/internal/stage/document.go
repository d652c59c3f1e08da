package stage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/sops"
)

// A document is a YAML or JSON file, filled and parsed.
type document struct {
	file
	roots []*yaml.Node
	total *load // the component's
}

// YAML takes all three line endings alike, but Kustomize splits documents at \n only.
var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (s *stager) load(dir place, ref string, pos fault.Pos) (document, error) {
	f, err := s.read(dir, ref, pos)
	if err != nil {
		return document{}, err
	}
	return s.parse(f, fill.Object)
}

// text is the file as UTF-8, with \n for line endings.
func (f file) text() ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), f.content)
	if err != nil {
		return nil, fault.Pos{File: f.name}.Fault("save it as UTF-8", "this is not text")
	}
	if bytes.ContainsRune(text, '\r') {
		text = []byte(lineEndings.Replace(string(text)))
	}
	return text, nil
}

func (s *stager) parse(f file, schema fill.Schema) (document, error) {
	text, err := f.text()
	if err != nil {
		return document{}, err
	}
	doc := document{file: f, total: &s.total}
	if err := s.total.parsing(text, doc.at(nil)); err != nil {
		return doc, err
	}
	text = yamlEscapes(text)
	if doc.content, doc.roots, err = fill.YAML(f.name, text, schema, s.Lookup); err != nil {
		return doc, err
	}
	if err := s.total.expanding(doc); err != nil {
		return doc, err
	}
	if schema == fill.Object && sops.Ciphertext.Match(text) {
		if doc.content, err = s.unseal(f.name, text, doc.content); err != nil {
			return doc, err
		}
		if doc.roots, err = fill.Parse(doc.at(nil), doc.content); err != nil {
			return doc, err
		}
	}
	return doc, doc.refuseCiphertext()
}

var jsonEscape = regexp.MustCompile(`\\\\|\\/|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// yamlEscapes spells out the escapes that JSON has and the YAML parser lacks.
func yamlEscapes(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var char string
		if json.Unmarshal([]byte(`"`+string(escape)+`"`), &char) != nil || char == `\` {
			return escape
		}
		return []byte(char)
	})
}

// inline parses YAML that d holds in a string. It has been filled with d.
func (d document) inline(text string) (document, error) {
	at := fault.Pos{File: d.name}
	if n := d.scalar(text); n != nil {
		at = fill.Inside(d.name, n)
	}
	// Escapes can hide its marks from the count of d's own.
	if err := d.total.parsing([]byte(text), at); err != nil {
		return document{}, err
	}
	roots, err := fill.Parse(at, yamlEscapes([]byte(text)))
	inner := document{file{name: d.name, content: []byte(text)}, roots, d.total}
	return inner, cmp.Or(err, d.total.expanding(inner))
}

// at returns the position of n, or of the file if n is nil.
func (d document) at(n *yaml.Node) fault.Pos {
	if n == nil {
		return fault.Pos{File: d.name}
	}
	return fault.Pos{File: d.name, Line: n.Line}
}

func (d document) first(matches func(*yaml.Node) bool) (found *yaml.Node) {
	for _, root := range d.roots {
		fill.Walk(root, func(n *yaml.Node) {
			if found == nil && matches(n) {
				found = n
			}
		})
	}
	return found
}

func (d document) scalar(value string) *yaml.Node {
	return d.first(func(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Value == value })
}

// key returns the outermost key with one of the names.
func (d document) key(names ...string) (found *yaml.Node) {
	d.first(func(n *yaml.Node) bool {
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if slices.Contains(names, n.Content[i].Value) {
				found = n.Content[i]
				return true
			}
		}
		return false
	})
	return found
}
