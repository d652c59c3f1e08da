package observe

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Nodes lists the nodes in order of name.
func Nodes(ctx context.Context, client *kube.Client) ([]state.Node, error) {
	var all []state.Node
	err := paged(ctx, client.Core.Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) { all = append(all, Node(node)) })
	slices.SortFunc(all, func(a, b state.Node) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// Node keeps what matters about a node.
func Node(node *corev1.Node) state.Node {
	n := state.Node{
		Name: node.Name, Labels: node.Labels, Cordoned: node.Spec.Unschedulable,
		Taints: node.Spec.Taints, Allocatable: node.Status.Allocatable,
	}
	n.Kubelet, _ = format.ParseVersion(node.Status.NodeInfo.KubeletVersion) // none until it has registered
	n.Ready = slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	_, n.Ours = node.Annotations[CordonAnnotation]
	if why, skipped := node.Annotations[state.SkipAnnotation]; skipped {
		n.Skip = cmp.Or(strings.TrimSpace(why), "annotated")
	}
	return n
}
