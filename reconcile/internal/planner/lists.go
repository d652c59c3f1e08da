package planner

import (
	"cmp"
	"maps"
	"slices"
)

func include[T comparable](all []T, item T) []T {
	if slices.Contains(all, item) {
		return all
	}
	return append(all, item)
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil // Most are, and an iterator allocates.
	}
	return slices.Sorted(maps.Keys(m))
}
