package helm

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// eachText visits the strings in a value, in a steady order. A path has a list
// item's name, if it has one, and never its index.
func eachText(value any, path string, visit func(path, text string)) {
	switch value := value.(type) {
	case string:
		visit(path, value)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			eachText(value[key], path+"."+key, visit)
		}
	case []any:
		for _, item := range value {
			mapping, _ := item.(map[string]any)
			name, _ := mapping["name"].(string)
			eachText(item, path+"["+name+"]", visit)
		}
	}
}

// mentions reports whether any string in values matches.
func mentions(values map[string]any, pattern *regexp.Regexp) (found bool) {
	eachText(values, "", func(_, text string) { found = found || pattern.MatchString(text) })
	return found
}

// withDecoded adds what a text says in base64. Some charts encode twice.
func withDecoded(text string) string {
	inner := decoded(text)
	if inner == "" {
		return text
	}
	return text + "\n" + withDecoded(inner)
}

// encodings counts how often a password was put into base64 to give text, if text has nothing else.
func encodings(text, password string) (times int, whole bool) {
	for ; text != ""; text, times = decoded(text), times+1 {
		if strings.EqualFold(text, password) {
			return times, true
		}
	}
	return 0, false
}

// decoded is "" for a text that is not base64.
func decoded(text string) string {
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(plain)
}
