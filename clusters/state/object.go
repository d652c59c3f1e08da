package state

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Ref identifies an object. It has no API version: an object stays the same
// object when its manifest moves to another.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Kinds that others depend on.
var (
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	CRDKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	JobKind       = schema.GroupKind{Group: "batch", Kind: "Job"}
)

// GroupKind is the object's kind.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// String gives "Deployment web/frontend".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Compare orders refs by kind, then by name.
func (r Ref) Compare(o Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, o.Kind), cmp.Compare(r.Group, o.Group), cmp.Compare(r.Namespace, o.Namespace), cmp.Compare(r.Name, o.Name))
}

// HoldsData reports whether deleting the object destroys more than a manifest
// can bring back.
func (r Ref) HoldsData() bool {
	kind := r.GroupKind()
	return kind == NamespaceKind || kind == CRDKind || r.Group == "" && (r.Kind == "PersistentVolume" || r.Kind == "PersistentVolumeClaim")
}

// Admits reports whether the object configures admission. Such objects are the
// only ones that no webhook is asked about.
func (r Ref) Admits() bool { return r.Group == "admissionregistration.k8s.io" }

// Names returns refs as sorted text.
func Names(refs []Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range slices.SortedFunc(slices.Values(refs), Ref.Compare) {
		names[i] = ref.String()
	}
	return names
}

// A Manifest is an object as Git wants it. Body is shared and must not be
// changed; its namespace is the Ref's, whatever it says.
type Manifest struct {
	Ref
	Digest string
	Body   *unstructured.Unstructured
}

// Once reports whether the object is to be created and then left alone.
func (m Manifest) Once() bool { return m.Body.GetAnnotations()[format.ApplyAnnotation] == "once" }

// PodSpec returns the manifest's pod spec, if it has one that fits the schema.
func (m Manifest) PodSpec() (corev1.PodSpec, bool) {
	for _, path := range podSpecs {
		found, _, _ := unstructured.NestedFieldNoCopy(m.Body.Object, path...)
		if raw, _ := found.(map[string]any); raw["containers"] != nil {
			var spec corev1.PodSpec
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &spec)
			return spec, err == nil
		}
	}
	return corev1.PodSpec{}, false
}

// Defines returns the kind that a CRD's manifest defines, and its scope.
func (m Manifest) Defines() (kind schema.GroupKind, namespaced, ok bool) {
	if m.GroupKind() != CRDKind {
		return kind, false, false
	}
	kind.Group, _, _ = unstructured.NestedString(m.Body.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(m.Body.Object, "spec", "names", "kind")
	scope, _, _ := unstructured.NestedString(m.Body.Object, "spec", "scope")
	return kind, scope != "Cluster", true
}

// An Object is what matters about a live object.
type Object struct {
	// Unknown means that the cluster could not be asked; Health says why.
	Unknown bool
	UID     string
	// Fingerprint covers the fields that upkeep owns, replicas aside. Whoever
	// changes a field takes it over, so any drift changes the fingerprint.
	// It is empty if upkeep never applied the object.
	Fingerprint  string
	OwnsReplicas bool
	Autoscaled   bool
	// Owner is the other tool that has marked the object as its own, if any.
	Owner string
	// Adoptable means that a tool which upkeep replaces still owns fields.
	Adoptable bool
	// Keep is set by the annotation upkeep.sh/prune, whatever its value.
	Keep        bool
	Terminating bool
	Health      Health
	Images      []string
	// Run says for which change a hook's Job was made.
	Run string
	// Defines is the kind that a CRD defines.
	Defines schema.GroupKind
}

// OwnerOf names the other deployment tool whose marks an object carries.
// Labels that "helm template" writes into plain manifests are no such mark.
func OwnerOf(object metav1.Object) string {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	switch {
	case labels["kustomize.toolkit.fluxcd.io/name"] != "", labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case annotations["argocd.argoproj.io/tracking-id"] != "", labels["argocd.argoproj.io/instance"] != "",
		slices.ContainsFunc(object.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == "argocd-controller" || e.Manager == "argocd-application-controller"
		}):
		return "Argo CD"
	case annotations["meta.helm.sh/release-name"] != "":
		return "Helm"
	}
	return ""
}

// Health is a verdict on an object or a component. The zero value is healthy.
type Health struct {
	// Problem says why it is not healthy.
	Problem string
	// Final means that waiting will not help, as with a failed Job.
	Final bool
	// Note is worth knowing although it is healthy.
	Note string
}

// OK reports whether it is healthy.
func (h Health) OK() bool { return h.Problem == "" }
