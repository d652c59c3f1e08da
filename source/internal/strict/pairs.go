package strict

import (
	"fmt"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

type pair struct{ key, value Value }

// pairs lists a mapping's keys and values, with those of its merge keys.
func (d *Decoder) pairs(v Value, path string, depth int) []pair {
	const deepestMerge = 32
	if !d.spend(v, path) || !d.expect(v, path, yaml.MappingNode) {
		return nil
	}
	if depth > deepestMerge {
		d.Fail(v.At(), "a mapping merges itself", "remove the << that refers to its own anchor")
		return nil
	}
	var own, merged []pair
	lines := map[string]int{}
	for i := 0; i+1 < len(v.node.Content); i += 2 {
		key, value := Value{v.file, v.node.Content[i]}.resolved(), Value{v.file, v.node.Content[i+1]}
		if !d.spend(key, path) {
			return nil
		}
		first, repeated := lines[key.node.Value]
		switch {
		case key.node.ShortTag() == "!!merge":
			sources := []*yaml.Node{value.node}
			if value.node.Kind == yaml.SequenceNode {
				sources = value.node.Content
			}
			for _, source := range sources {
				merged = append(merged, d.pairs(Value{v.file, source}.resolved(), path, depth+1)...)
			}
		case key.node.Kind != yaml.ScalarNode:
			d.spoil(path, key.At(), "a key is a list or a mapping", "put the text in quotes if it starts with { or [")
		case key.node.Style == 0 && strings.Contains(key.node.Value, ":") && value.Empty():
			d.spoil(path, key.At(), fmt.Sprintf("%q reads as one key with no value", key.node.Value), "put a space after the colon")
		case strings.TrimFunc(key.node.Value, invisible) != key.node.Value:
			d.spoil(path, key.At(), fmt.Sprintf("%q has an invisible character at its edge", key.node.Value), "delete it, and indent with plain spaces")
		case repeated:
			d.twice(key, first)
		default:
			lines[key.node.Value] = key.node.Line
			own = append(own, pair{key, value})
		}
	}
	for _, p := range merged {
		if _, taken := lines[p.key.node.Value]; !taken {
			lines[p.key.node.Value] = p.key.node.Line
			own = append(own, p)
		}
	}
	return own
}

// invisible is true of what comes along when YAML is copied from a web page.
func invisible(r rune) bool { return r > unicode.MaxASCII && !unicode.IsPrint(r) }

var shapes = map[yaml.Kind]struct{ name, remedy string }{
	yaml.ScalarNode:   {"a single value", "write one value after the colon, in quotes if it starts with { or ["},
	yaml.SequenceNode: {"a list", "write [a, b], or start each item with a dash"},
	yaml.MappingNode:  {"keys and values", "write key: value, with a space after the colon and no dash before the key"},
}

func (d *Decoder) expect(v Value, path string, kind yaml.Kind) bool {
	switch {
	case v.node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(v.node.Tag, "!!"):
		// Unquoted, the selector !gpu would be an empty one, and match everything.
		d.spoil(path, v.At(), fmt.Sprintf("%s: YAML reads %s as a tag", label(path), v.node.Tag), "put the value in quotes")
	case v.node.Kind != kind:
		d.spoil(path, v.At(), fmt.Sprintf("%s takes %s, not %s", label(path), shapes[kind].name, shapes[v.node.Kind].name), shapes[kind].remedy)
	default:
		return true
	}
	return false
}
