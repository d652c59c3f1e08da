package drain

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Shortfall says what a workload still lacks of the pods that it had ready
// before a drain, or "" if nothing. It also returns the workload, if it exists.
func Shortfall(ctx context.Context, client *kube.Client, w state.Workload) (string, *unstructured.Unstructured, error) {
	resource, err := client.Resource(w.GroupKind().WithVersion(""))
	if errors.Is(err, kube.ErrNotServed) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	live, err := client.Dynamic.Resource(resource.GroupVersionResource).Namespace(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	replicas, _, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	ready, counted, _ := unstructured.NestedInt64(live.Object, "status", "readyReplicas")
	// Kubernetes' own kinds leave out a count of zero; others may never have one.
	if wanted := min(int64(w.Ready), replicas); ready < wanted && (counted || kube.BuiltIn(w.Group)) && live.GetDeletionTimestamp() == nil {
		return fmt.Sprintf("%s has %d of %d pods ready", w.Ref, ready, wanted), live, nil
	}
	return "", live, nil
}
