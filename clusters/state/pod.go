package state

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const (
	// AppLabel is OwnApp on the pods that "upkeep manifests" describes.
	AppLabel, OwnApp = "app.kubernetes.io/name", "upkeep"
	// PodNameVariable and PodNamespaceVariable tell upkeep which pod it runs in.
	PodNameVariable, PodNamespaceVariable = "POD_NAME", "POD_NAMESPACE"
)

// LosesData reports whether evicting a pod deletes an emptyDir that someone may
// miss. upkeep's own holds only a cache.
func LosesData(pod *corev1.Pod) bool {
	ours := pod.Namespace == Namespace && pod.Labels[AppLabel] == OwnApp
	return !ours && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
}
