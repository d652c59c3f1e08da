package drain

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
)

// cordon leaves a node that is cordoned already as it is, whoever did it.
func cordon(ctx context.Context, client *kube.Client, name string) error {
	return setCordon(ctx, client, name, ptr.To("true"), func(node *corev1.Node) bool { return !node.Spec.Unschedulable })
}

// Uncordon lifts a node's cordon if it is upkeep's. A node that has gone has none.
func Uncordon(ctx context.Context, client *kube.Client, name string) error {
	return setCordon(ctx, client, name, nil, func(node *corev1.Node) bool {
		return metav1.HasAnnotation(node.ObjectMeta, observe.CordonAnnotation)
	})
}

// setCordon changes the cordon and its mark together, and only on the very
// revision of the node that was found due, so that no other cordon slips in between.
func setCordon(ctx context.Context, client *kube.Client, name string, mark *string, due func(*corev1.Node) bool) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := client.Core.Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil || !due(node) {
			return err
		}
		patch, err := json.Marshal(map[string]any{
			"metadata": map[string]any{"resourceVersion": node.ResourceVersion, "annotations": map[string]*string{observe.CordonAnnotation: mark}},
			"spec":     map[string]bool{"unschedulable": mark != nil},
		})
		if err == nil {
			_, err = client.Core.Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.Manager + "-drain"})
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
