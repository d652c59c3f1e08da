package sops

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
)

// readYAML reads JSON and binary files too.
func readYAML(name string, content []byte) (*File, error) {
	roots, err := fill.Parse(fault.Pos{File: name}, content)
	if err != nil {
		return nil, err
	}
	f := &File{name: name}
	for _, root := range roots {
		var m metadata
		if fill.Field(root, "sops").Decode(&m) != nil || m.MAC == "" {
			continue
		}
		// Each document of one file has the same metadata, with a MAC over them all.
		if len(f.parts) == 0 || f.parts[len(f.parts)-1].MAC != m.MAC {
			f.parts = append(f.parts, &part{metadata: m})
		}
		for i := 0; i < len(root.Content); i += 2 {
			if root.Content[i].Value == "sops" {
				root.FootComment = strings.TrimSpace(root.Content[i].HeadComment + "\n" + root.FootComment)
				root.Content = slices.Delete(root.Content, i, i+2)
			}
		}
		f.parts[len(f.parts)-1].gather(root, nil)
	}

	f.write = func() ([]byte, error) { return writeYAML(roots) }
	if len(f.parts) > 0 && json.Valid(content) {
		f.write = func() ([]byte, error) {
			if data := fill.Field(roots[0], "data"); path.Ext(name) != ".json" && len(roots[0].Content) == 2 && data.Kind == yaml.ScalarNode {
				return []byte(data.Value), nil
			}
			var out bytes.Buffer
			err := json.Indent(&out, append(asJSON(roots[0]), '\n'), "", "\t")
			return out.Bytes(), err
		}
	}
	return f, nil
}

func (p *part) gatherComments(n *yaml.Node, path []string) {
	for _, comment := range []*string{&n.HeadComment, &n.LineComment, &n.FootComment} {
		for _, sealed := range Ciphertext.FindAllString(*comment, -1) {
			p.leaves = append(p.leaves, leaf{path, sealed, true, func(v Value) { *comment = strings.Replace(*comment, sealed, v.Text, 1) }})
		}
	}
}

// gather lists the leaves under n. A list adds nothing to their path.
func (p *part) gather(n *yaml.Node, path []string) {
	p.gatherComments(n, path)
	switch n.Kind {
	case yaml.MappingNode:
		for i := 0; i < len(n.Content); i += 2 {
			inner := append(slices.Clip(path), n.Content[i].Value)
			p.gatherComments(n.Content[i], inner)
			p.gather(n.Content[i+1], inner)
		}
	case yaml.SequenceNode:
		for _, item := range n.Content {
			p.gather(item, path)
		}
	case yaml.ScalarNode:
		p.leaves = append(p.leaves, leaf{path: path, text: macText(n), set: func(v Value) { setScalar(n, v) }})
	}
}

// macText spells a value as SOPS does for its MAC.
func macText(n *yaml.Node) string {
	var value any
	_ = n.Decode(&value) // SOPS takes what it cannot decode for null, too.
	switch value := value.(type) {
	case nil:
		return ""
	case int:
		return strconv.Itoa(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case bool:
		return macBool(value)
	case time.Time:
		return value.Format(time.RFC3339Nano)
	case string:
		return value
	}
	return n.Value
}

// commentTag marks a list's item that SOPS has made of a comment.
const commentTag = "!comment"

func setScalar(n *yaml.Node, v Value) {
	n.Value, n.Tag, n.Style = v.Text, "", 0
	switch v.Type {
	case "bool":
		n.Value = strings.ToLower(v.Text)
	case "int", "float", "time":
	case "comment":
		n.Tag = commentTag
	default:
		// The encoder knows which texts an older YAML would take for something else, such as "on".
		var styled yaml.Node
		if n.Tag = "!!str"; utf8.ValidString(v.Text) && styled.Encode(v.Text) == nil && styled.Value == v.Text {
			n.Style = styled.Style
		} else {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
}

func writeYAML(roots []*yaml.Node) ([]byte, error) {
	var documents [][]byte
	for _, root := range roots {
		fill.Walk(root, restoreComments)
		text, err := yaml.Marshal(root)
		if err != nil {
			return nil, err
		}
		documents = append(documents, text)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

func restoreComments(list *yaml.Node) {
	var comments []string
	list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
		if item.Tag == commentTag && list.Kind == yaml.SequenceNode {
			comments = append(comments, "#"+item.Value)
			return true
		}
		if len(comments) > 0 {
			item.HeadComment, comments = strings.Join(comments, "\n"), nil
		}
		return false
	})
}

// asJSON keeps the order of keys.
func asJSON(n *yaml.Node) []byte {
	var items [][]byte
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			items[i/2] = slices.Concat(items[i/2], []byte(":"), asJSON(child))
		} else {
			items = append(items, asJSON(child))
		}
	}
	switch inner := bytes.Join(items, []byte(",")); {
	case n.Kind == yaml.MappingNode:
		return slices.Concat([]byte("{"), inner, []byte("}"))
	case n.Kind == yaml.SequenceNode:
		return slices.Concat([]byte("["), inner, []byte("]"))
	case n.ShortTag() == "!!str":
		text, _ := json.Marshal(n.Value)
		return text
	}
	return []byte(n.Value)
}
