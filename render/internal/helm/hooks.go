package helm

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Occasions are the events that upkeep has. It runs no tests, and nothing on a removal.
var Occasions = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback"}

// adapt says in upkeep's annotations what Helm's do, and drops the hooks that would never run.
func adapt(objects []Object, skipHooks bool) (kept []Object) {
	for _, o := range objects {
		found, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "annotations")
		annotations, _ := found.(map[string]any)
		if policy, _ := annotations["helm.sh/resource-policy"].(string); strings.EqualFold(strings.TrimSpace(policy), "keep") {
			annotations[format.PruneAnnotation] = "disabled"
		}
		if listed, isHook := annotations["helm.sh/hook"].(string); isHook {
			events := strings.Split(strings.ToLower(strings.Join(strings.Fields(listed), "")), ",")
			if events = slices.DeleteFunc(events, func(e string) bool { return !slices.Contains(Occasions, e) }); skipHooks || len(events) == 0 {
				continue
			}
			annotations[format.HookAnnotation] = strings.Join(events, ",")
			o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()+"hook"))
			if o.GetAPIVersion() == "v1" && o.GetKind() == "Pod" {
				asJob(o.Unstructured)
			}
		}
		kept = append(kept, o)
	}
	return kept
}

// asJob wraps a Pod, since only a Job is waited for until it ends, and replaced to run again.
func asJob(pod *unstructured.Unstructured) {
	metadata, _ := pod.Object["metadata"].(map[string]any)
	own := pod.DeepCopy()
	unstructured.RemoveNestedField(own.Object, "metadata", "name")
	unstructured.RemoveNestedField(own.Object, "metadata", "generateName")
	unstructured.RemoveNestedField(own.Object, "metadata", "namespace")
	if policy, _, _ := unstructured.NestedString(own.Object, "spec", "restartPolicy"); policy != "OnFailure" {
		_ = unstructured.SetNestedField(own.Object, "Never", "spec", "restartPolicy") // The API server tells of a spec that is no mapping.
	}
	template := map[string]any{"metadata": own.Object["metadata"], "spec": own.Object["spec"]}
	pod.Object = map[string]any{"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": map[string]any{"backoffLimit": int64(0), "template": template}}
}
