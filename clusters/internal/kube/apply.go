package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// An ApplyMode says whether an apply is stored, and how much of the result comes
// back. Metadata costs both ends far less than a whole object.
type ApplyMode int

const (
	// ReturnObject stores, and returns an *unstructured.Unstructured.
	ReturnObject ApplyMode = iota
	// ReturnMetadata stores, and returns only metadata.
	ReturnMetadata
	// DryRun stores nothing, and returns only metadata.
	DryRun
)

// Apply applies a body server-side as [Manager], taking its fields from any other.
func (c *Client) Apply(ctx context.Context, resource Resource, body *unstructured.Unstructured, mode ApplyMode) (metav1.Object, error) {
	patch, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	// An apply refuses unknown fields whatever this says. Any other value has the
	// server parse the body a second time, for duplicate keys, which a map cannot have.
	options := metav1.PatchOptions{FieldManager: Manager, Force: new(true), FieldValidation: metav1.FieldValidationIgnore}
	if mode == DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if mode == ReturnObject {
		return c.Objects(resource, body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, patch, options)
	}
	return c.metadata.Resource(resource.GroupVersionResource).Namespace(body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, patch, options)
}
