package format

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// OneLine makes text from a cluster or a repository safe for a terminal, a
// table cell or a trailer: control characters and line breaks become spaces.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return r == ' ' || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	}), " ")
}

// List joins items as prose, and counts those past the first five.
func List(items []string) string {
	const most = 5
	switch n := len(items); {
	case n <= 1:
		return strings.Join(items, "")
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), n-most)
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}

// Count returns "1 object" or "3 objects".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Nearest returns the known name that a typist most likely meant, if any is close.
func Nearest(typed string, known []string) (string, bool) {
	best, least := "", max(2, min(len(typed), 64)/3)+1
	for _, name := range known {
		if len(typed) > len(name)+least {
			continue
		}
		d := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
		if d > 1 && slices.Equal(letters(typed), letters(name)) {
			d-- // Two letters swapped are one slip.
		}
		if d < least {
			best, least = name, d
		}
	}
	return best, best != ""
}

func letters(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }

// When writes a time for a sentence, in the zone that it has.
func When(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("Mon 2006-01-02 15:04:05 MST")
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}

// oneOf reads one of a fixed set of words.
func oneOf[T ~string](target *T, text []byte, what string, choices ...T) error {
	if !slices.Contains(choices, T(text)) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			names[i] = string(choice)
		}
		if nearest, ok := Nearest(string(text), names); ok {
			return fmt.Errorf("%q is not a %s; did you mean %q?", text, what, nearest)
		}
		return fmt.Errorf("%q is not a %s; use one of %s", text, what, strings.Join(names, ", "))
	}
	*target = T(text)
	return nil
}
