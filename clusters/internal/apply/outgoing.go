package apply

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// outgoing is what is sent for a manifest. It leaves out the fields that are
// a controller's to set, since owning them would start a fight that never ends.
func outgoing(m state.Manifest, live state.Object) (*unstructured.Unstructured, error) {
	body := m.Body.DeepCopy()
	body.SetNamespace(m.Namespace)
	// Manifests exported from a cluster carry these.
	for _, field := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(body.Object, "metadata", field)
	}
	if labels, _, _ := unstructured.NestedFieldNoCopy(body.Object, "metadata", "labels"); labels == nil {
		unstructured.RemoveNestedField(body.Object, "metadata", "labels")
	}
	if err := unstructured.SetNestedField(body.Object, "true", "metadata", "labels", kube.ManagedLabel); err != nil {
		return nil, invalid("its labels are not keys and values")
	}
	if live.Autoscaled {
		unstructured.RemoveNestedField(body.Object, "spec", "replicas")
	}

	switch {
	case m.Group == "" && m.Kind == "Secret":
		return body, encodeStringData(body)
	case m.Kind == "ClusterRole" && body.Object["aggregationRule"] != nil:
		delete(body.Object, "rules")
	case m.Admits():
		for _, webhook := range kube.Items(body.Object, "webhooks") {
			dropBlankCA(webhook, "clientConfig", "caBundle")
		}
	case m.GroupKind() == state.CRDKind:
		dropBlankCA(body.Object, "spec", "conversion", "webhook", "clientConfig", "caBundle")
	case m.Kind == "APIService":
		dropBlankCA(body.Object, "spec", "caBundle")
	}
	return body, nil
}

// dropBlankCA removes the stand-in that manifests leave for a certificate injector.
func dropBlankCA(object map[string]any, path ...string) {
	if ca, _, _ := unstructured.NestedFieldNoCopy(object, path...); ca == nil || ca == "" || ca == "Cg==" {
		unstructured.RemoveNestedField(object, path...)
	}
}

// encodeStringData moves stringData into data. The API server would do the
// same, but upkeep would then own no key: none could drift, or be removed.
func encodeStringData(secret *unstructured.Unstructured) error {
	plain, ok := secret.Object["stringData"].(map[string]any)
	if !ok {
		return nil
	}
	if secret.Object["data"] == nil {
		delete(secret.Object, "data")
	}
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		text, ok := plain[key].(string)
		if !ok && plain[key] != nil {
			return invalid(fmt.Sprintf("stringData.%s is not text; put its value in quotes", key))
		}
		if unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key) != nil {
			return invalid("its data is not keys and values")
		}
	}
	delete(secret.Object, "stringData")
	return nil
}

func setsReplicas(body *unstructured.Unstructured) bool {
	return observe.SetsReplicas(state.Manifest{Body: body})
}
