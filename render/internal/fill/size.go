package fill

import "gopkg.in/yaml.v3"

const (
	// maxDepth is several times that of the deepest CRD known.
	maxDepth = 200
	// vast is past every limit. Sums stop there, since aliases can double a size on each line.
	vast = 1 << 30
)

// A Size is how large YAML is once its aliases are written out, as Kustomize does.
type Size struct{ Values, Bytes, depth int }

func (s Size) with(part Size) Size {
	return Size{min(s.Values+part.Values, vast), min(s.Bytes+part.Bytes, vast), max(s.depth, part.depth+1)}
}

// sizes remembers anchors, so that measuring takes no longer than the text.
type sizes map[*yaml.Node]Size

func (known sizes) of(n *yaml.Node) Size {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Anchor != "" {
		if size, ok := known[n]; ok {
			return size
		}
		known[n] = Size{depth: vast} // for an alias inside its own anchor
	}
	size := Size{Values: 1, Bytes: len(n.Value)}
	for _, child := range n.Content {
		size = size.with(known.of(child))
	}
	if n.Anchor != "" {
		known[n] = size
	}
	return size
}

// Aliased returns what a document's aliases add to it.
func Aliased(root *yaml.Node) (added Size) {
	known := sizes{}
	Walk(root, func(n *yaml.Node) {
		if n.Kind == yaml.AliasNode {
			added = added.with(known.of(n))
		}
	})
	return added
}
