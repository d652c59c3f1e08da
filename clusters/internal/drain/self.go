package drain

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// Self names the pod that this process runs in, or nothing outside a cluster.
// The variables are the better word: a hub has no service account's files, and a
// pod's host name need not be its name.
func Self() types.NamespacedName {
	mounted, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	host, _ := os.Hostname()
	// With either part empty, it names no pod.
	return types.NamespacedName{
		Namespace: cmp.Or(os.Getenv(state.PodNamespaceVariable), strings.TrimSpace(string(mounted))),
		Name:      cmp.Or(os.Getenv(state.PodNameVariable), host),
	}
}

// fitsElsewhere reports whether a pod would come back on another node, at once.
// A CronJob's would not, and the node would stay out until its next turn.
func fitsElsewhere(ctx context.Context, client *kube.Client, pod *corev1.Pod) (bool, error) {
	if owner := metav1.GetControllerOf(pod); owner == nil || owner.Kind == "Job" {
		return false, nil
	}
	nodes, err := observe.Nodes(ctx, client)
	if err != nil {
		return false, err
	}
	for _, node := range nodes {
		if !admits(node, pod) {
			continue
		}
		others, err := client.Core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name + "," + observe.Unended})
		if err != nil || hasRoom(node, others.Items, pod) {
			return err == nil, err
		}
	}
	return false, nil
}

func admits(node state.Node, pod *corev1.Pod) bool {
	wanted, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
	repelled := slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerates(pod, taint)
	})
	return node.Name != pod.Spec.NodeName && node.Ready && !node.Cordoned && wanted && !repelled
}

func hasRoom(node state.Node, others []corev1.Pod, pod *corev1.Pod) bool {
	needs := resource.PodRequests(pod, resource.PodResourcesOptions{})
	for i := range others {
		taken := resource.PodRequests(&others[i], resource.PodResourcesOptions{})
		for name, need := range needs {
			need.Add(taken[name])
			needs[name] = need
		}
	}
	for name, need := range needs {
		if need.Cmp(node.Allocatable[name]) > 0 {
			return false
		}
	}
	return int64(len(others)) < node.Allocatable.Pods().Value()
}

func tolerates(pod *corev1.Pod, taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, &taint, true)
}
