package fill

import (
	"slices"
	"strconv"
	"strings"
)

// A location is the keys that lead to a scalar. List indexes are left out.
type location []string

// pointer returns the location that a JSON patch's path names.
func pointer(path string) location {
	return slices.DeleteFunc(strings.Split(path, "/"), func(step string) bool {
		_, err := strconv.Atoi(step)
		return step == "" || step == "-" || err == nil
	})
}

func (l location) key() string {
	if len(l) == 0 {
		return ""
	}
	return l[len(l)-1]
}

func (l location) parent() location { return l[:max(len(l)-1, 0)] }

var inlineYAML = map[Schema][]string{
	Kustomization: {"patches.patch", "patchesjson6902.patch", "patchesstrategicmerge", "generators", "transformers", "validators"},
	plugin:        {"patch", "patches", "paths", "jsonop"},
}

// mayHoldYAML reports whether Kustomize parses a string at l. It ignores the
// case of keys, as Kustomize does.
func (l location) mayHoldYAML(schema Schema) bool {
	return slices.Contains(inlineYAML[schema], strings.ToLower(strings.Join(l, ".")))
}

// forbidsPlus reports whether l holds an image tag, a label or an object's
// name, none of which may contain the + of a version like 1.31.3+k3s1.
func (l location) forbidsPlus() bool {
	key, parent := l.key(), l.parent().key()
	switch parent {
	case "labels", "matchLabels", "commonLabels", "pairs", "selector", "nodeSelector":
		return true
	case "matchExpressions":
		return key == "values"
	case "data", "stringData", "annotations", "commonAnnotations":
		return key == "image" // the other keys here are the user's own
	}
	switch key {
	case "image", "tag", "newTag", "name", "namespace", "namePrefix", "nameSuffix", "labelSelector":
		return true
	}
	return strings.HasSuffix(key, "Name")
}
