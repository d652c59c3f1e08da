package strict

import (
	"errors"
	"fmt"

	"gopkg.in/yaml.v3"
)

const (
	// yaml.v3 compares each key of a mapping with every other.
	mostKeys = 2000
	deepest  = 32
)

// UnmarshalPlain is yaml.Unmarshal for a file that a program writes and anyone
// may overwrite. It refuses what would make decoding slow, and passes over unknown keys.
func UnmarshalPlain[T any](data []byte, target *T) error {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil || document.IsZero() {
		return err
	}
	if err := checkPlain(&document, 0, new(int)); err != nil {
		return err
	}
	err := document.Decode(target)
	if all, ok := errors.AsType[*yaml.TypeError](err); ok {
		all.Errors = all.Errors[:1] // There may be one for every value.
	}
	return err
}

// checkPlain counts values as [Decoder] does, with aliases expanded.
func checkPlain(n *yaml.Node, depth int, values *int) error {
	switch *values += 1 + len(n.Value)/64; {
	case *values > mostValues:
		return fmt.Errorf("it expands to more than %d values", mostValues)
	case n.Kind == yaml.AliasNode:
		return checkPlain(n.Alias, depth, values)
	case depth > deepest:
		return fmt.Errorf("line %d is nested more than %d deep", n.Line, deepest)
	case n.Kind == yaml.MappingNode && len(n.Content) > 2*mostKeys:
		return fmt.Errorf("the mapping on line %d has more than %d keys", n.Line, mostKeys)
	}
	keys := map[string]bool{}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			if keys[child.Value] {
				return fmt.Errorf("line %d repeats a key", child.Line)
			}
			keys[child.Value] = true
		}
		if err := checkPlain(child, depth+1, values); err != nil {
			return err
		}
	}
	return nil
}
