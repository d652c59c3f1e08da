package format

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Version is the text that someone typed or a cluster reported, without a
// leading "v". The zero Version means "none". Versions compare with ==.
type Version struct {
	text     string
	numbers  [3]int
	given    int // how many numbers the text has; 0 for a name such as "main"
	suffix   string
	early    bool // a pre-release
	revision int  // a vendor's build number, or -1
}

var (
	versionText    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,127}$`)
	versionNumbers = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?(\D.*)?$`)
	preRelease     = regexp.MustCompile(`(?i)^-?(?:0\.)?(?:alpha|beta|rc|ec|nightly)(?:[^a-z]|$)`)
	vendorRevision = regexp.MustCompile(`^(?:[-+](?:k3s|rke2r|[a-z][a-z0-9]*\.)|[-.])(\d{1,9})$`)
	digits         = regexp.MustCompile(`\d+`)
)

// ParseVersion accepts whatever could be an image tag or a folder's name.
func ParseVersion(text string) (Version, error) {
	if !versionText.MatchString(text) || strings.Contains(text, "..") {
		return Version{}, fmt.Errorf("%q is not a version; write one such as 1.2.3, with letters, digits and . _ + - only", text)
	}
	if len(text) > 1 && (text[0] == 'v' || text[0] == 'V') && text[1] >= '0' && text[1] <= '9' {
		text = text[1:]
	}
	v := Version{text: text, revision: -1}
	m := versionNumbers.FindStringSubmatch(text)
	if m == nil || m[2] == "" && strings.IndexFunc(m[4], unicode.IsLetter) == 0 { // a hash, such as 8a3f2c1
		return v, nil
	}
	for i, number := range m[1:4] {
		if number != "" {
			v.numbers[i], _ = strconv.Atoi(number)
			v.given++
		}
	}
	v.suffix = m[4]
	v.early = preRelease.MatchString(v.suffix)
	if r := vendorRevision.FindStringSubmatch(v.suffix); r != nil && !v.early {
		v.revision, _ = strconv.Atoi(r[1])
	}
	return v, nil
}

// ImageVersion is the tag of an image reference, if it has one.
func ImageVersion(image string) Version {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	version, _ := ParseVersion(tag)
	return version
}

func (v Version) String() string { return v.text }

// IsZero reports whether there is no version.
func (v Version) IsZero() bool { return v.text == "" }

// Numbers returns v's major and minor as written.
func (v Version) Numbers() (major, minor int) { return v.numbers[0], v.numbers[1] }

// HasPatch reports whether v has a third number.
func (v Version) HasPatch() bool { return v.given == 3 }

// Release is v without its suffix: 1.33.1 for 1.33.1-gke.27.
func (v Version) Release() Version {
	if v.suffix == "" {
		return v
	}
	return Version{text: strings.TrimSuffix(v.text, v.suffix), numbers: v.numbers, given: v.given, revision: -1}
}

// Less reports whether v is known to be older than w. Names and hashes have
// no order, so neither of two versions may be less than the other.
func (v Version) Less(w Version) bool {
	if v.given == 0 || w.given == 0 {
		return false
	}
	if c := slices.Compare(v.numbers[:], w.numbers[:]); c != 0 {
		return c < 0
	}
	if v.early && w.early {
		return padded(v.suffix) < padded(w.suffix)
	}
	if v.early || w.early {
		return v.early
	}
	return v.revision >= 0 && v.revision < w.revision
}

// padded makes rc.10 sort after rc.9.
func padded(s string) string {
	return digits.ReplaceAllStringFunc(s, func(n string) string { return fmt.Sprintf("%020s", n) })
}

// Meets reports whether running v satisfies a request for desired: it is that
// version, with any vendor's suffix if desired names none, or a newer one.
func (v Version) Meets(desired Version) bool {
	if desired.IsZero() || v == desired || desired.Less(v) {
		return true
	}
	return desired.given > 0 && v.given > 0 && desired.suffix == "" && !v.early && v.numbers == desired.numbers
}

// SortVersions returns the distinct versions, oldest first.
func SortVersions(versions []Version) []Version {
	rank := func(v Version) string {
		if v.early {
			return "0" + padded(v.suffix)
		}
		return "1" + padded(v.text)
	}
	distinct := map[Version]bool{} // Most nodes of a pool are alike, and ranking is dear.
	for _, v := range versions {
		distinct[v] = true
	}
	return slices.SortedFunc(maps.Keys(distinct), func(v, w Version) int {
		return cmp.Or(slices.Compare(v.numbers[:], w.numbers[:]), cmp.Compare(rank(v), rank(w)), cmp.Compare(v.text, w.text))
	})
}

// MarshalText implements [encoding.TextMarshaler].
func (v Version) MarshalText() ([]byte, error) { return []byte(v.text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text is no version.
func (v *Version) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*v = Version{}
		return nil
	}
	*v, err = ParseVersion(string(text))
	return err
}
