package render

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/helm"
	"github.com/upkeep-sh/upkeep/render/internal/kustomize"
	"github.com/upkeep-sh/upkeep/source/format"
)

// annotations has the values that each of upkeep's annotations takes. Those with
// none take any: package clusters writes or reads them on live objects, and
// they come along when a manifest is copied from one.
var annotations = map[string][]string{
	format.PruneAnnotation:    {"disabled"},
	format.RecreateAnnotation: {"enabled", "disabled"},
	format.ApplyAnnotation:    {"once"},
	format.HookAnnotation:     helm.Occasions,
	"upkeep.sh/hook-run":      nil,
	"upkeep.sh/skip":          nil,
	"upkeep.sh/cordoned":      nil,
}

// misannotated finds an instruction to upkeep that would have no effect. After
// prune: "false", someone would believe that their object is safe.
func misannotated(objects []map[string]any, clues kustomize.Clues) *fault.Fault {
	for _, object := range objects {
		o := &unstructured.Unstructured{Object: object}
		refuse := func(remedy, cause string) *fault.Fault {
			name := o.GetKind() + "/" + o.GetName()
			if places := clues.Objects[name]; len(places) == 1 {
				return places[0].Fault(remedy, "%s %s", name, cause)
			}
			return fault.New(remedy, "%s %s", name, cause)
		}
		for _, key := range ourKeys(object, "labels") {
			if annotations[key] != nil {
				return refuse("move it to metadata.annotations", "has "+key+" as a label")
			}
		}
		for _, key := range ourKeys(object, "annotations") {
			allowed, known := annotations[key]
			value, _, _ := unstructured.NestedString(object, "metadata", "annotations", key)
			values := []string{value}
			if key == format.HookAnnotation {
				values = strings.FieldsFunc(value, func(c rune) bool { return c == ',' || c == ' ' })
			}
			if !known {
				return refuse("correct or remove it", "has the unknown annotation "+key+fault.Hint(key, slices.Sorted(maps.Keys(annotations)), "%s"))
			} else if allowed != nil && (len(values) == 0 || slices.ContainsFunc(values, func(v string) bool { return !slices.Contains(allowed, v) })) {
				return refuse("write "+strings.Join(allowed, " or ")+", or remove the annotation", "has a value for "+key+" that means nothing to upkeep")
			}
		}
	}
	return nil
}

// ourKeys returns the labels or annotations that are in upkeep's domain, sorted.
func ourKeys(object map[string]any, field string) (keys []string) {
	found, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", field)
	all, _ := found.(map[string]any)
	for key := range all {
		if strings.HasPrefix(key, "upkeep.sh/") {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
