package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Range is a span of Kubernetes versions, such as ">=1.29 <=1.32". A bound
// without a patch covers its whole minor. The zero Range holds every version.
type Range struct {
	text   string
	bounds []bound
}

type bound struct {
	operator string
	version  Version
}

var rangeBound = regexp.MustCompile(`^(>=|<=|>|<|=)?\s*(v?\d{1,9}\.\d{1,9}(?:\.\d{1,9})?)(?:[\s,]+|$)`)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Range) UnmarshalText(text []byte) error {
	const mostBounds = 8
	parsed := Range{text: strings.TrimSpace(string(text))}
	for rest := parsed.text; rest != ""; {
		m := rangeBound.FindStringSubmatch(rest)
		if m == nil || len(parsed.bounds) == mostBounds {
			return fmt.Errorf(`%q is not a range of versions; write one such as ">=1.29 <=1.32"`, text)
		}
		version, err := ParseVersion(m[2])
		if err != nil {
			return err
		}
		parsed.bounds = append(parsed.bounds, bound{m[1], version})
		rest = rest[len(m[0]):]
	}
	if parsed.empty() {
		return fmt.Errorf(`no version is in the range %q, since every bound must hold; write the oldest and the newest, as in ">=1.29 <=1.32"`, text)
	}
	*r = parsed
	return nil
}

// empty tries the versions at which a range can begin.
func (r Range) empty() bool {
	starts := []Version{{}}
	for _, b := range r.bounds {
		after := b.version
		after.numbers[after.given-1]++
		starts = append(starts, b.version, after)
	}
	return !slices.ContainsFunc(starts, func(v Version) bool { return r.Place(v) == 0 })
}

// MarshalText implements [encoding.TextMarshaler].
func (r Range) MarshalText() ([]byte, error) { return []byte(r.text), nil }

func (r Range) String() string { return r.text }

// Place is negative if v is too old for the range, positive if it is too new,
// and 0 if it is inside.
func (r Range) Place(v Version) int {
	for _, b := range r.bounds {
		n := b.version.given
		c := slices.Compare(v.numbers[:n], b.version.numbers[:n])
		switch lower, upper := !strings.HasPrefix(b.operator, "<"), !strings.HasPrefix(b.operator, ">"); {
		case lower && c < 0, b.operator == ">" && c == 0:
			return -1
		case upper && c > 0, b.operator == "<" && c == 0:
			return 1
		}
	}
	return 0
}
