package review

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// anyCluster stands for each cluster's own name in a text that several share.
const anyCluster = "<cluster>"

// Shared is something that holds for each of some clusters.
type Shared[T any] struct {
	Clusters []string
	It       T
}

type owned[T any] struct {
	cluster string
	it      T
}

func itself[T comparable](it T) T { return it }

// alike gathers the items that have the same key once each cluster's name is
// taken out of their texts, in the order given. It may change the items.
func alike[T any, K comparable](items []owned[T], texts func(*T) []*string, key func(T) K) []Shared[T] {
	// A text that two clusters have word for word is not about either's name.
	owner, common := map[string]string{}, map[string]bool{}
	for i, item := range items {
		for _, text := range texts(&items[i].it) {
			if first, seen := owner[*text]; !seen {
				owner[*text] = item.cluster
			} else if first != item.cluster {
				common[*text] = true
			}
		}
	}

	var groups []Shared[T]
	var literals [][]string
	index := map[K]int{}
	for _, item := range items {
		var literal []string
		for _, text := range texts(&item.it) {
			if literal = append(literal, *text); !common[*text] {
				*text = withoutName(*text, item.cluster)
			}
		}
		k := key(item.it)
		if i, seen := index[k]; !seen {
			index[k] = len(groups)
			groups, literals = append(groups, Shared[T]{[]string{item.cluster}, item.it}), append(literals, literal)
		} else if names := groups[i].Clusters; names[len(names)-1] != item.cluster {
			groups[i].Clusters = append(names, item.cluster)
		}
	}
	for i := range groups {
		if len(groups[i].Clusters) == 1 {
			for j, text := range texts(&groups[i].It) {
				*text = literals[i][j]
			}
		}
	}
	return groups
}

// withoutName replaces the name wherever it is not part of a longer word.
func withoutName(text, name string) string {
	var b strings.Builder
	parts := strings.Split(text, name)
	for i, part := range parts[:len(parts)-1] {
		before, _ := utf8.DecodeLastRuneInString(part)
		after, _ := utf8.DecodeRuneInString(parts[i+1])
		b.WriteString(part)
		if unicode.In(before, unicode.L, unicode.N) || unicode.In(after, unicode.L, unicode.N) {
			b.WriteString(name)
		} else {
			b.WriteString(anyCluster)
		}
	}
	return b.String() + parts[len(parts)-1]
}
