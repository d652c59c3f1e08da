package preflight

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// A Reference is text that names an image: by repository and tag, by digest, or both.
type Reference struct {
	Text                    string
	repository, tag, digest string
}

var (
	namedImage = regexp.MustCompile(`^((?:[A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?/)?[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*)(?::(\w[\w.-]*))?(?:@(sha256:[0-9a-f]{64}))?$`)
	anyDigest  = regexp.MustCompile(`\bsha256:[0-9a-f]{64}\b`)
	dottedTag  = regexp.MustCompile(`^v?\d+\.\d`)
	// Ignition, and so a MachineConfig, holds its files in data URLs.
	dataURL       = regexp.MustCompile(`\bdata:([\w/;=.+-]*),([^\s"]+)`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	// separators undoes what glues an image to its surroundings in JSON and in scripts.
	separators = strings.NewReplacer(`\/`, "/", `\n`, " ", `\t`, " ", ":-", " ", "docker://", " ", "oci://", " ")
)

// ParseReference reads one word as an image.
func ParseReference(word string) (Reference, bool) {
	m := namedImage.FindStringSubmatch(word)
	if m == nil || m[1] == "sha256" {
		digest := anyDigest.FindString(word)
		return Reference{Text: digest, digest: digest}, digest != ""
	}
	repository := strings.TrimPrefix(strings.TrimPrefix(m[1], "index.docker.io/"), "docker.io/")
	return Reference{word, strings.TrimPrefix(repository, "library/"), m[2], m[3]}, m[2] != "" || m[3] != ""
}

// name is the last part of the repository, which outlasts a move to another registry.
func (r Reference) name() string { return r.repository[strings.LastIndex(r.repository, "/")+1:] }

// qualified reports whether r could hardly be anything but an image.
func (r Reference) qualified() bool { return r.digest != "" || strings.Contains(r.Text, "/") }

// address reports whether r reads as host:port.
func (r Reference) address() bool {
	port, err := strconv.Atoi(r.tag)
	return !r.qualified() && err == nil && (port >= 80 || strings.Contains(r.repository, "."))
}

// references lists the words of a text that may be images.
func references(text string) (found []Reference) {
	if !strings.Contains(text, ":") {
		return nil
	}
	if strings.Contains(text, "data:") {
		text = dataURL.ReplaceAllStringFunc(text, decodeDataURL)
	}
	outside := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-/:@", r)
	}
	for word := range strings.FieldsFuncSeq(separators.Replace(text), outside) {
		if word = strings.Trim(word, ".:-"); strings.Contains(word, ":") {
			if r, ok := ParseReference(word); ok {
				found = append(found, r)
			}
		}
	}
	return found
}

func decodeDataURL(url string) string {
	m := dataURL.FindStringSubmatch(url)
	if strings.HasSuffix(m[1], ";base64") {
		return decodeBase64(m[2])
	}
	return percentEscape.ReplaceAllStringFunc(m[2], func(escape string) string {
		b, _ := strconv.ParseUint(escape[1:], 16, 8)
		return string(rune(b))
	})
}

// decodeBase64 returns as much as can be decoded.
func decodeBase64(text string) string {
	decoded, _ := base64.StdEncoding.DecodeString(text)
	return string(decoded)
}

// A Mention is a reference at its place in an object.
type Mention struct {
	Reference
	Object state.Ref
	// field is the way to the string, with items by their names and not their order.
	field string
	// keyed means that it follows "image:", in the object or in YAML that a string holds.
	keyed bool
}

// declared reports whether the mention is the value of a field called image.
func (m Mention) declared() bool { return strings.HasSuffix(m.field, ".image") }

// Mentions lists the references in every string of some manifests.
func Mentions(manifests []state.Manifest) (all []Mention) {
	for _, m := range manifests {
		first := len(all)
		var walk func(value any, way []string)
		walk = func(value any, way []string) {
			switch value := value.(type) {
			case map[string]any:
				for key, inner := range value {
					walk(inner, append(way, key))
				}
			case []any:
				for _, item := range value {
					fields, _ := item.(map[string]any)
					name, _ := fields["name"].(string)
					walk(item, append(way, name))
				}
			case string:
				if isSecret(m.Ref) && way[0] == "data" {
					value = decodeBase64(value)
				}
				holdsKey := strings.Contains(value, "image:")
				for _, r := range references(value) {
					mention := Mention{r, m.Ref, "." + strings.Join(way, "."), holdsKey || way[len(way)-1] == "image"}
					if mention.declared() || !r.address() {
						all = append(all, mention)
					}
				}
			}
		}
		walk(m.Body.Object, make([]string, 0, 32))
		slices.SortStableFunc(all[first:], func(a, b Mention) int { return cmp.Compare(a.field, b.field) })
	}
	return all
}

func isSecret(ref state.Ref) bool { return ref.Group == "" && ref.Kind == "Secret" }
