package preflight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// room is what a node has left, in thousandths, by resource.
type room map[corev1.ResourceName]int64

// A host is a node that could take evicted pods.
type host struct {
	node   *corev1.Node
	taints []corev1.Taint
	free   room
}

// Capacity finds the first of a pool's nodes whose pods would have nowhere to
// go. It reckons with requests, selectors, node affinity and taints, for one
// node out at a time, and with the nodes that a surge would add.
func Capacity(pool format.Pool, drained, all []state.Node, w *state.Workloads, surge int) []format.Finding {
	hosts, evicted := hostsOf(all, w), Evicted(w)
	for _, node := range drained {
		others := slices.DeleteFunc(slices.Clone(hosts), func(h host) bool { return h.node.Name == node.Name })
		for range min(surge, len(evicted[node.Name])) {
			others = append(others, newHost(node, "surge"))
		}
		pods := slices.SortedStableFunc(slices.Values(evicted[node.Name]), func(a, b *corev1.Pod) int {
			ofA, ofB := requests(a), requests(b)
			return cmp.Or(cmp.Compare(ofB[corev1.ResourceMemory], ofA[corev1.ResourceMemory]), cmp.Compare(ofB[corev1.ResourceCPU], ofA[corev1.ResourceCPU]))
		})
		var homeless []string
		for _, pod := range pods {
			if _, controlled := Controller(pod); controlled && !pinned(pod) && !place(pod, others) {
				homeless = append(homeless, pod.Namespace+"/"+pod.Name)
			}
		}
		if homeless != nil {
			slices.Sort(homeless)
			remedy := "add a node, or give the pool surge and resize"
			if pool.Name == "" {
				remedy = "add a node"
			}
			return []format.Finding{{Subject: pool.Subject(), Reason: format.NoCapacity, Remedy: remedy,
				Message: fmt.Sprintf("with %s drained, no other node could take pod %s", node.Name, format.List(homeless))}}
		}
	}
	return nil
}

func hostsOf(nodes []state.Node, w *state.Workloads) []host {
	var hosts []host
	free := map[string]room{}
	for _, node := range nodes {
		if node.Ready && (!node.Cordoned || node.Ours) {
			h := newHost(node, node.Name)
			hosts, free[node.Name] = append(hosts, h), h.free
		}
	}
	for i := range w.Pods {
		if left := free[w.Pods[i].Spec.NodeName]; left != nil {
			for name, amount := range requests(&w.Pods[i]) {
				left[name] -= amount
			}
		}
	}
	return hosts
}

func newHost(node state.Node, name string) host {
	h := host{node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: node.Labels}}, free: room{}}
	for resource, amount := range node.Allocatable {
		h.free[resource] = amount.MilliValue()
	}
	h.taints = slices.DeleteFunc(slices.Clone(node.Taints), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectPreferNoSchedule || t.Key == corev1.TaintNodeUnschedulable
	})
	return h
}

func requests(pod *corev1.Pod) room {
	needed := room{corev1.ResourcePods: 1000}
	for name, amount := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		needed[name] = amount.MilliValue()
	}
	return needed
}

// place gives the pod the first host that suits it, and reports whether one does.
func place(pod *corev1.Pod, hosts []host) bool {
	needed, affinity := requests(pod), nodeaffinity.GetRequiredNodeAffinity(pod)
	for i, h := range hosts {
		left, fits := maps.Clone(h.free), true
		for name, amount := range needed {
			left[name] -= amount
			fits = fits && (amount == 0 || left[name] >= 0)
		}
		_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), h.taints, pod.Spec.Tolerations, nil, true)
		if matches, _ := affinity.Match(h.node); fits && matches && !repelled {
			hosts[i].free = left
			return true
		}
	}
	return false
}

// pinned reports whether the pod needs no other node: it asks for its own by
// name, and so waits for it, or it tolerates the cordon, and so comes back.
func pinned(pod *corev1.Pod) bool {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if pod.Spec.NodeSelector[corev1.LabelHostname] != "" || scheduling.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, &cordon, true) {
		return true
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return len(terms) == 1 && slices.ContainsFunc(slices.Concat(terms[0].MatchExpressions, terms[0].MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		return (r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField) && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1
	})
}
