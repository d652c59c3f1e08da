package health

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
)

// Diagnose looks at an unhealthy workload's pods for the cause. It names no
// pod, because the next one will have another name and the same trouble.
func Diagnose(ctx context.Context, client *kube.Client, u *unstructured.Unstructured) (cause, remedy string, found bool) {
	var selector metav1.LabelSelector
	raw, _, _ := unstructured.NestedMap(u.Object, "spec", "selector")
	if runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &selector) != nil || selector.Size() == 0 {
		return "", "", false
	}
	pods, err := client.Core.Pods(u.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)})
	if err != nil {
		return "", "", false
	}
	var troubles []trouble
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			troubles = append(troubles, podTroubles(&pod, u)...)
		}
	}
	for _, c := range kube.Items(u.Object, "status", "conditions") {
		if c["type"] == "ReplicaFailure" && c["status"] == "True" {
			troubles = append(troubles, trouble{0, fmt.Sprintf("its pods cannot be created: %v", c["message"]), "correct what the message names"})
		}
	}
	if len(troubles) == 0 {
		return "", "", false
	}
	worst := slices.MinFunc(troubles, func(a, b trouble) int { return a.vagueness - b.vagueness })
	return worst.cause, worst.remedy, true
}

type trouble struct {
	vagueness     int
	cause, remedy string
}

func podTroubles(pod *corev1.Pod, workload *unstructured.Unstructured) []trouble {
	var troubles []trouble
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			troubles = append(troubles, trouble{1, "a pod is Unschedulable: " + c.Message, "make room, or change its requests, selectors or tolerations"})
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		logs := fmt.Sprintf("read kubectl -n %s logs %s/%s -c %s", pod.Namespace, workload.GetKind(), workload.GetName(), c.Name)
		switch waiting, ended := c.State.Waiting, c.State.Terminated; {
		case waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff"):
			troubles = append(troubles, trouble{0, fmt.Sprintf("container %s cannot pull %s (ImagePullBackOff)", c.Name, c.Image),
				"check that the image exists and that the nodes may pull it"})
		case waiting != nil && waiting.Reason == "CrashLoopBackOff":
			troubles = append(troubles, trouble{0, fmt.Sprintf("container %s keeps crashing (CrashLoopBackOff)", c.Name), logs})
		case ended != nil && ended.ExitCode != 0:
			troubles = append(troubles, trouble{1, fmt.Sprintf("container %s exits with code %d (%s)", c.Name, ended.ExitCode, ended.Reason), logs})
		case waiting != nil:
			troubles = append(troubles, trouble{2, fmt.Sprintf("container %s does not start (%s)", c.Name, waiting.Reason),
				fmt.Sprintf("read kubectl -n %s get events", pod.Namespace)})
		case ended == nil && !c.Ready:
			troubles = append(troubles, trouble{3, fmt.Sprintf("container %s runs but fails its readiness probe", c.Name), logs})
		}
	}
	return troubles
}
