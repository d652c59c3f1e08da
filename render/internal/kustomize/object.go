package kustomize

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// objectOf returns a built resource as `kustomize build` would print it.
//
// Kustomize gets there by writing YAML and parsing it again, which takes a
// quarter of a build and changes some unusual values. So that detour is made
// only for an object that has one.
func objectOf(resource *yaml.RNode) (map[string]any, error) {
	if value, ok := ordinary(resource.YNode()); ok {
		if object, ok := value.(map[string]any); ok {
			return object, nil
		}
	}
	return reparsed(resource)
}

func reparsed(resource *yaml.RNode) (object map[string]any, _ error) {
	encoded, err := resource.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("%s/%s cannot be written as JSON: %w", resource.GetKind(), resource.GetName(), err)
	}
	err = json.Unmarshal(encoded, &object)
	return object, err
}

// ordinary converts a node, unless writing and parsing could change any part of it.
func ordinary(n *yaml.Node) (any, bool) {
	switch tag := n.ShortTag(); {
	case n.Style&yaml.TaggedStyle != 0:
	case n.Kind == yaml.MappingNode && tag == yaml.NodeTagMap:
		return ordinaryMapping(n)
	case n.Kind == yaml.SequenceNode && tag == yaml.NodeTagSeq:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			var ok bool
			if list[i], ok = ordinary(item); !ok {
				return nil, false
			}
		}
		return list, true
	case n.Kind != yaml.ScalarNode:
	case tag == yaml.NodeTagString:
		return n.Value, ordinaryText(n)
	case n.Style != 0:
	case tag == yaml.NodeTagInt:
		number, err := strconv.ParseInt(n.Value, 10, 64)
		return number, err == nil && strconv.FormatInt(number, 10) == n.Value
	case tag == yaml.NodeTagBool:
		return n.Value == "true", n.Value == "true" || n.Value == "false"
	case tag == yaml.NodeTagNull:
		return nil, n.Value == "null"
	}
	return nil, false
}

func ordinaryMapping(n *yaml.Node) (map[string]any, bool) {
	mapping := make(map[string]any, len(n.Content)/2)
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		value, ok := ordinary(n.Content[i+1])
		if !ok || key.Kind != yaml.ScalarNode || key.ShortTag() != yaml.NodeTagString || !ordinaryText(key) || key.Value == "<<" {
			return nil, false
		}
		mapping[key.Value] = value
	}
	return mapping, 2*len(mapping) == len(n.Content) // or a key is repeated
}

// ordinaryText rules out what the YAML library writes wrongly: folded text, several
// lines that begin with white space, and Unicode's own line breaks.
func ordinaryText(n *yaml.Node) bool {
	text := n.Value
	block := n.Style&yaml.LiteralStyle != 0 || strings.Contains(text, "\n")
	return n.Style&yaml.FoldedStyle == 0 && utf8.ValidString(text) &&
		(!block || strings.TrimLeft(text, " \t\n") == text) &&
		!strings.Contains(text, "\u0085") && !strings.Contains(text, "\u2028") && !strings.Contains(text, "\u2029")
}
