package plan

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// masked returns a Secret's manifests with each value replaced by stars that
// tell only whether it changes. Either may be nil.
func masked(before, after *unstructured.Unstructured) (_, _ *unstructured.Unstructured) {
	hide := func(secret, other *unstructured.Unstructured, changed string) *unstructured.Unstructured {
		if secret == nil {
			return nil
		}
		secret = secret.DeepCopy()
		star := func(path ...string) {
			value, found, _ := unstructured.NestedFieldNoCopy(secret.Object, path...)
			text := "***"
			if other != nil {
				if theirs, ok, _ := unstructured.NestedFieldNoCopy(other.Object, path...); ok && !reflect.DeepEqual(value, theirs) {
					text = changed
				}
			}
			if found {
				_ = unstructured.SetNestedField(secret.Object, text, path...) // The path was just read.
			}
		}
		// A mistyped key, such as stringdata, holds secrets all the same.
		for field, value := range secret.Object {
			values, isMap := value.(map[string]any)
			switch {
			case field == "apiVersion", field == "kind", field == "metadata", field == "type", field == "immutable":
			case isMap:
				for key := range values {
					star(field, key)
				}
			default:
				star(field)
			}
		}
		star("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
		return secret
	}
	return hide(before, after, "*** (before)"), hide(after, before, "*** (after)")
}
