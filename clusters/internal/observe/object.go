package observe

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Predecessors are the field managers of tools that upkeep takes over from.
// Their fields become upkeep's, so that a key removed from Git goes.
var Predecessors = []string{
	"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-last-applied", "before-first-apply",
	"helm", "helm-controller", "kustomize-controller", "argocd-controller", "argocd-application-controller",
}

// Describe keeps what matters about a live object.
func Describe(ctx context.Context, judge *health.Judge, object metav1.Object) state.Object {
	o := state.Object{
		UID:         string(object.GetUID()),
		Owner:       state.OwnerOf(object),
		Keep:        object.GetAnnotations()[format.PruneAnnotation] != "", // Whoever types "false" means the same.
		Run:         object.GetAnnotations()[RunAnnotation],
		Terminating: object.GetDeletionTimestamp() != nil,
		Health:      judge.Health(ctx, object),
	}
	for _, entry := range object.GetManagedFields() {
		switch {
		case entry.Subresource == "scale":
			// An autoscaler that works without an HPA, as CoreDNS's does.
			o.Autoscaled = o.Autoscaled || strings.Contains(entry.Manager, "scaler")
		case entry.Subresource != "":
		case entry.Manager == kube.Manager && entry.Operation == metav1.ManagedFieldsOperationApply:
			o.Fingerprint, o.OwnsReplicas = fingerprint(entry)
		case slices.Contains(Predecessors, entry.Manager):
			o.Adoptable = true
		}
	}
	if u, ok := object.(*unstructured.Unstructured); ok {
		o.Images = images(u)
	}
	return o
}

type fieldSet map[string]fieldSet

// fingerprint digests which fields upkeep owns and when it last changed one.
func fingerprint(entry metav1.ManagedFieldsEntry) (digest string, ownsReplicas bool) {
	var fields fieldSet
	if entry.FieldsV1 != nil {
		_ = json.NewDecoder(entry.FieldsV1.GetRawReader()).Decode(&fields) // the API server wrote it
	}
	_, ownsReplicas = fields["f:spec"]["f:replicas"]
	if delete(fields["f:spec"], "f:replicas"); len(fields["f:spec"]) == 0 {
		delete(fields, "f:spec")
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(fields)
	if entry.Time != nil {
		fmt.Fprint(hash, entry.Time.Unix())
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), ownsReplicas
}

// images lists the images of a workload, its main containers first.
func images(u *unstructured.Unstructured) []string {
	var found []string
	if image, _, _ := unstructured.NestedString(u.Object, "spec", "image"); image != "" {
		found = append(found, image)
	}
	for _, pull := range (state.Manifest{Body: u}).Pulls() {
		if pull.Image != "" {
			found = append(found, pull.Image)
		}
	}
	return found
}

// SetsReplicas reports whether a manifest gives a count of replicas.
func SetsReplicas(m state.Manifest) bool {
	replicas, _, _ := unstructured.NestedFieldNoCopy(m.Body.Object, "spec", "replicas")
	return replicas != nil
}

// OwnsReplicas reports whether upkeep owns an object's count of replicas.
func OwnsReplicas(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		_, owns := fingerprint(entry)
		return owns && entry.Manager == kube.Manager
	})
}
