package strict

import (
	"fmt"

	"gopkg.in/yaml.v3"
)

type pair struct{ key, value Value }

// pairs lists a mapping's keys and values, with those of its merge keys.
func (d *Decoder) pairs(v Value, path string, depth int) []pair {
	const deepestMerge = 32
	if !d.spend(v) || !d.expect(v, path, yaml.MappingNode) {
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
			d.Fail(key.At(), "a key is a list or a mapping", "put the text in quotes if it starts with { or [")
		case repeated:
			d.Fail(key.At(), fmt.Sprintf("%q is given twice, first on line %d", key.node.Value, first), "keep one of them")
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

var shapes = map[yaml.Kind]struct{ name, remedy string }{
	yaml.ScalarNode:   {"a single value", "write one value after the colon, in quotes if it starts with { or ["},
	yaml.SequenceNode: {"a list", "write [a, b], or start each item with a dash"},
	yaml.MappingNode:  {"keys and values", "write key: value, with a space after the colon and no dash before the key"},
}

func (d *Decoder) expect(v Value, path string, kind yaml.Kind) bool {
	if v.node.Kind != kind {
		d.Fail(v.At(), fmt.Sprintf("%s takes %s, not %s", label(path), shapes[kind].name, shapes[v.node.Kind].name), shapes[kind].remedy)
	}
	return v.node.Kind == kind
}
