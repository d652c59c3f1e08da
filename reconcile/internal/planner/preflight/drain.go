// Package preflight finds what would go wrong in a step before it starts. Each
// check is a pure function in a file of its own. Start at [Drain], or at the
// planner's preflights.go, which calls them.
package preflight

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Evicted returns the pods that draining each node would evict.
func Evicted(w *state.Workloads) map[string][]*corev1.Pod {
	byNode := map[string][]*corev1.Pod{}
	for i := range w.Pods {
		pod := &w.Pods[i]
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		if owner := metav1.GetControllerOf(pod); !mirror && pod.DeletionTimestamp == nil && (owner == nil || owner.Kind != "DaemonSet") {
			byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
		}
	}
	return byNode
}

// Controller is what will replace a pod, if anything will.
func Controller(pod *corev1.Pod) (state.Ref, bool) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return state.Ref{}, false
	}
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	return state.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: pod.Namespace, Name: owner.Name}, true
}

// Drain finds the pods on a pool's nodes that could never be evicted. Where an
// operator controls the pod or its budget, it may give way once the node is
// cordoned, so that is only a warning.
func Drain(pool format.Pool, nodes []state.Node, w *state.Workloads) (blockers, warnings []format.Finding) {
	type obstacle struct {
		cause, remedy string
		operated      bool
	}
	var order []obstacle
	pods, evicted, budgets := map[obstacle][]string{}, Evicted(w), budgetsByNamespace(w.Budgets)
	for _, node := range nodes {
		for _, pod := range evicted[node.Name] {
			var o obstacle
			owner, controlled := Controller(pod)
			covering := slices.DeleteFunc(slices.Clone(budgets[pod.Namespace]), func(b budget) bool { return !b.selector.Matches(labels.Set(pod.Labels)) })
			switch {
			case !controlled && pool.Drain.UnmanagedPods == format.BlockPods:
				o = obstacle{cause: "no controller would bring it back", remedy: "delete the pod, or set drain: {unmanagedPods: delete}"}
			case pool.Drain.EmptyDir == format.BlockPods && state.LosesData(pod):
				o = obstacle{cause: "the data in its emptyDir would be lost", remedy: "delete the pod, or set drain: {emptyDir: delete}"}
			case pod.Status.Phase == corev1.PodPending: // Budgets do not protect it.
				continue
			case len(covering) > 1:
				o = obstacle{cause: fmt.Sprintf("it is under two budgets, %s and %s, and Kubernetes refuses to evict such a pod", covering[0].Name, covering[1].Name),
					remedy: "make the budgets' selectors distinct"}
			case len(covering) == 1 && covering[0].Status.ExpectedPods > 0 && covering[0].Status.DesiredHealthy >= covering[0].Status.ExpectedPods:
				o = obstacle{cause: fmt.Sprintf("PodDisruptionBudget %s/%s allows no disruption even when all its pods are ready", pod.Namespace, covering[0].Name),
					remedy: "add a replica, or loosen the budget"}
			default:
				continue
			}
			if len(covering) > 0 && controlled {
				custom := !slices.Contains([]string{"", "apps", "batch"}, owner.Group)
				o.operated = custom || w.Operated[owner] || slices.ContainsFunc(covering, func(b budget) bool { return len(b.OwnerReferences) > 0 })
			}
			if pods[o] == nil {
				order = append(order, o)
			}
			pods[o] = append(pods[o], fmt.Sprintf("%s/%s on %s", pod.Namespace, pod.Name, node.Name))
		}
	}
	for _, o := range order {
		finding := format.Finding{Subject: pool.Subject(), Reason: format.DrainBlocked, Remedy: o.remedy,
			Message: fmt.Sprintf("pod %s cannot be evicted: %s", format.List(pods[o]), o.cause)}
		if o.operated {
			finding.Remedy = "its operator may give way once the node is cordoned, and the drain waits for that; if it does not, " + o.remedy
			warnings = append(warnings, finding)
		} else {
			blockers = append(blockers, finding)
		}
	}
	return blockers, warnings
}

type budget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

func budgetsByNamespace(all []policyv1.PodDisruptionBudget) map[string][]budget {
	found := map[string][]budget{}
	for i := range all {
		if selector, err := metav1.LabelSelectorAsSelector(all[i].Spec.Selector); err == nil {
			found[all[i].Namespace] = append(found[all[i].Namespace], budget{&all[i], selector})
		}
	}
	return found
}
