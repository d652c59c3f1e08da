package state

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/upkeep-sh/upkeep/source/format"
)

// SkipAnnotation, on a Node, says why upkeep is to leave it alone.
const SkipAnnotation = "upkeep.sh/skip"

// A Node is a machine of the cluster.
type Node struct {
	Name    string
	Labels  map[string]string
	Kubelet format.Version
	Ready   bool
	// Cordoned is anyone's cordon; Ours means that upkeep has marked it as its own.
	Cordoned, Ours bool
	// Skip is the value of SkipAnnotation; "annotated" if that is there but empty.
	Skip        string
	Taints      []corev1.Taint
	Allocatable corev1.ResourceList
}

// Select returns the nodes of a selection, in their order.
func Select(nodes []Node, selection format.Selection) []Node {
	matcher := func(texts []string) func(Node) bool {
		var selectors []labels.Selector
		for _, text := range texts {
			if selector, err := labels.Parse(text); err == nil { // checked when the file was read
				selectors = append(selectors, selector)
			}
		}
		return func(n Node) bool {
			return slices.ContainsFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(n.Labels)) })
		}
	}
	included, excluded := matcher(selection.Any), matcher(selection.Except)
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !included(n) || excluded(n) })
}

// Control is what can be seen of the control plane.
type Control struct {
	// APIServers are the distinct versions, oldest first.
	APIServers []format.Version
	// Servers are the control plane's pods, where it has any.
	Servers []Server
	// Platform is an OpenShift cluster's last completed version, followed by
	// the one that it is moving to, if it is moving.
	Platform []format.Version
	// Problem says why the control plane is unwell, in words that stay the same.
	Problem string
}

// APIServer is the program of a Server that serves the API.
const APIServer = "kube-apiserver"

// A Server is a pod of kube-apiserver, kube-controller-manager or kube-scheduler.
type Server struct {
	Program, Node string
	Version       format.Version
	Ready         bool
}

// Workloads is what a drain has to reckon with.
type Workloads struct {
	// Pods are those on a node that have not ended, without their managed fields.
	Pods    []corev1.Pod
	Budgets []policyv1.PodDisruptionBudget
	// Operated has the StatefulSets and ReplicaSets that a custom resource
	// controls, directly or through a Deployment.
	Operated map[Ref]bool
}
