package apply

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// prepare settles who owns a live object's fields before body is applied. It
// returns the object as it found it, or nil if it has gone.
func prepare(ctx context.Context, client dynamic.ResourceInterface, m state.Manifest, body *unstructured.Unstructured) (found *unstructured.Unstructured, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if found, err = client.Get(ctx, m.Name, metav1.GetOptions{}); err != nil || m.Once() {
			return err
		}
		live, err := adopt(ctx, client, found)
		if err != nil || setsReplicas(body) {
			return err
		}
		return keepReplicas(ctx, client, live)
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// adopt makes the fields of upkeep's predecessors its own.
func adopt(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	entries := live.GetManagedFields()
	managers := sets.New[string]()
	for i, entry := range entries {
		if entry.Subresource == "" && slices.Contains(observe.Predecessors, entry.Manager) {
			managers.Insert(entry.Manager)
			entries[i].Operation = metav1.ManagedFieldsOperationUpdate // the only kind that csaupgrade merges
		}
	}
	if len(managers) == 0 {
		return live, nil
	}
	draft := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: live.GetResourceVersion(), ManagedFields: entries}}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(draft, managers, kube.Manager)
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, live.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: kube.Manager})
}

// keepReplicas gives the count a second owner. A field that its only owner
// stops applying is reset, which would scale a workload down to one pod.
func keepReplicas(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	replicas, ok, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	if !ok || !observe.OwnsReplicas(live) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{
		"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(),
		"metadata": map[string]string{"name": live.GetName(), "resourceVersion": live.GetResourceVersion()},
		"spec":     map[string]int64{"replicas": replicas},
	})
	if err == nil {
		_, err = client.Patch(ctx, live.GetName(), types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: kube.Manager + "-handover"})
	}
	return err
}
