package prepull

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// A Workload is an object whose pods are about to get new images.
type Workload struct {
	state.Ref
	spec corev1.PodSpec
	// fresh has a container for each new image.
	fresh []corev1.Container
}

// Workloads picks the manifests that bring an image which their live object lacks.
func Workloads(put []state.Manifest, live map[state.Ref]state.Object) (all []Workload) {
	for _, m := range put {
		spec, ok := m.PodSpec()
		object, exists := live[m.Ref]
		if !ok || m.Namespace == "" || exists && m.Once() {
			continue
		}
		w, known := Workload{Ref: m.Ref, spec: spec}, slices.Clone(object.Images)
		for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
			pull := state.Pull{Image: c.Image, Never: c.ImagePullPolicy == corev1.PullNever}
			if pull.FromRegistry() && !slices.Contains(known, c.Image) {
				w.fresh, known = append(w.fresh, c), append(known, c.Image)
			}
		}
		w.spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
		if m.Kind == "DaemonSet" {
			w.spec.Tolerations = append(w.spec.Tolerations, daemonTolerations(spec.HostNetwork)...)
		}
		if len(w.fresh) > 0 {
			all = append(all, w)
		}
	}
	return all
}

// daemonTolerations are those that the DaemonSet controller adds to its pods.
func daemonTolerations(hostNetwork bool) (all []corev1.Toleration) {
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if hostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return all
}

// Needs reports whether the workload's pull may depend on a manifest's object.
func (w Workload) Needs(m state.Manifest) bool {
	return m.GroupKind() == state.NamespaceKind || m.Ref == w.account() || m.Ref == w.class() ||
		m.Ref == w.secret(m.Name) && (m.Body.Object["type"] == string(corev1.SecretTypeDockerConfigJson) || m.Body.Object["type"] == string(corev1.SecretTypeDockercfg))
}

func (w Workload) account() state.Ref {
	return state.Ref{Kind: "ServiceAccount", Namespace: w.Namespace, Name: w.spec.ServiceAccountName}
}

func (w Workload) secret(name string) state.Ref {
	return state.Ref{Kind: "Secret", Namespace: w.Namespace, Name: name}
}

func (w Workload) class() state.Ref {
	if w.spec.RuntimeClassName == nil {
		return state.Ref{}
	}
	return state.Ref{Group: "node.k8s.io", Kind: "RuntimeClass", Name: *w.spec.RuntimeClassName}
}

// suits reports whether a node is one that the workload is meant for and, if
// so, what keeps it from pulling at the moment.
func (w Workload) suits(n state.Node) (meant bool, obstacle string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(w.spec.NodeSelector, w.spec.Affinity).Match(node)
	if !matches || cmp.Or(w.spec.NodeName, n.Name) != n.Name || w.spec.OS != nil && w.spec.OS.Name != osOf(n) {
		return false, ""
	}
	repels := func(t corev1.Taint) bool {
		// A pod that names its node never meets the scheduler.
		binding := t.Effect == corev1.TaintEffectNoExecute || t.Effect == corev1.TaintEffectNoSchedule && w.spec.NodeName == ""
		return binding && !scheduling.TolerationsTolerateTaint(logr.Discard(), w.spec.Tolerations, &t, true)
	}
	for _, t := range n.Taints {
		switch {
		case repels(t) && !strings.HasPrefix(t.Key, "node.kubernetes.io/"):
			return false, ""
		case repels(t), t.Key == corev1.TaintNodeDiskPressure, t.Key == corev1.TaintNodePIDPressure:
			// Under these two, the kubelet admits only critical pods, whatever they tolerate.
			obstacle = "tainted " + t.Key
		}
	}
	switch {
	case n.Skip != "":
		obstacle = "skipped"
	case !n.Ready:
		obstacle = "not Ready"
	case n.Cordoned && repels(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}):
		obstacle = "cordoned"
	}
	return true, obstacle
}

func osOf(n state.Node) corev1.OSName {
	return cmp.Or(corev1.OSName(n.Labels[corev1.LabelOSStable]), corev1.Linux)
}
