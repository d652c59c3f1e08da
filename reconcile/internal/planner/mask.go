package planner

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// masked returns an object's manifests with each value of a Secret, however deep
// inside, replaced by stars that tell only whether it changes. Either may be nil.
func masked(before, after *unstructured.Unstructured) (_, _ *unstructured.Unstructured) {
	hide := func(u, other *unstructured.Unstructured, changed string) *unstructured.Unstructured {
		if u == nil || !holdsSecret(u.Object) {
			return u
		}
		u = u.DeepCopy()
		var theirs map[string]any
		if other != nil {
			theirs = other.Object
		}
		mask(changed).search(u.Object, theirs)
		return u
	}
	return hide(before, after, "*** (before)"), hide(after, before, "*** (after)")
}

func isSecret(object map[string]any) bool {
	kind, _ := object["kind"].(string)
	_, hasData := object["data"]
	_, hasText := object["stringData"]
	_, hasMetadata := object["metadata"] // A mere reference to a Secret has none of them.
	return strings.EqualFold(kind, "Secret") && (hasData || hasText || hasMetadata)
}

func holdsSecret(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			if holdsSecret(inner) {
				return true
			}
		}
		return isSecret(value)
	case []any:
		return slices.ContainsFunc(value, holdsSecret)
	}
	return false
}

// A mask is what stands for a value that changes.
type mask string

func (m mask) search(value, other any) {
	switch value := value.(type) {
	case map[string]any:
		theirs, _ := other.(map[string]any)
		if isSecret(value) {
			m.secret(value, theirs)
			return
		}
		for key, inner := range value {
			m.search(inner, theirs[key])
		}
	case []any:
		theirs, _ := other.([]any)
		for i, inner := range value {
			m.search(inner, append(slices.Clip(theirs[min(i, len(theirs)):]), nil)[0])
		}
	}
}

// secret hides all that is not known to be harmless: a mistyped or misindented
// key holds secrets all the same.
func (m mask) secret(secret, other map[string]any) {
	m.allBut(secret, other, "apiVersion", "kind", "metadata", "type", "immutable")
	metadata, _ := secret["metadata"].(map[string]any)
	theirs, _ := other["metadata"].(map[string]any)
	m.allBut(metadata, theirs, "name", "generateName", "namespace", "labels", "annotations", "finalizers", "creationTimestamp")
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[corev1.LastAppliedConfigAnnotation] != nil {
		annotations[corev1.LastAppliedConfigAnnotation] = "***"
	}
}

func (m mask) allBut(object, other map[string]any, harmless ...string) {
	for i, key := range sortedKeys(object) {
		if slices.Contains(harmless, key) {
			continue
		}
		inner, isMap := object[key].(map[string]any)
		theirs, had := other[key]
		switch {
		case len(validation.IsConfigMapKey(key)) > 0: // as when the space after the colon is missing
			delete(object, key)
			object["*** (invalid key "+strconv.Itoa(i+1)+")"] = "***"
		case isMap:
			theirs, _ := theirs.(map[string]any)
			m.allBut(inner, theirs)
		case had && !reflect.DeepEqual(object[key], theirs):
			object[key] = string(m)
		default:
			object[key] = "***"
		}
	}
}
