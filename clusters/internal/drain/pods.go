package drain

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

var errNodeGone = errors.New("the node has gone")

// pods lists those on the node, or gives errNodeGone. A pre-pull's do not count.
func (d Drain) pods(ctx context.Context) ([]corev1.Pod, error) {
	var list *corev1.PodList
	err := kube.Persist(ctx, d.Deadline, func(ctx context.Context) error {
		_, err := d.Client.Core.Nodes().Get(ctx, d.Node, metav1.GetOptions{})
		if err == nil {
			list, err = d.Client.Core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + d.Node, LabelSelector: observe.NoPrePull})
		}
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, errNodeGone
	case err != nil:
		return nil, err
	}
	return list.Items, nil
}

// leaving lists the pods that have to go, and apart from them upkeep's own.
func (d Drain) leaving(ctx context.Context) (pods []corev1.Pod, self *corev1.Pod, err error) {
	all, err := d.pods(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, pod := range all {
		switch stays, err := d.stays(ctx, &pod); {
		case err != nil:
			return nil, nil, err
		case stays:
		case nameOf(&pod) == d.Self:
			self = &pod
		default:
			pods = append(pods, pod)
		}
	}
	return pods, self, d.forbidden(pods)
}

// stays reports whether a pod belongs to its node: it is static, or of a DaemonSet that exists.
func (d Drain) stays(ctx context.Context, pod *corev1.Pod) (bool, error) {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	if static || owner == nil || !isDaemonSet(owner) || observe.Ended(pod.Status) {
		return static, nil
	}
	err := kube.Persist(ctx, d.Deadline, func(ctx context.Context) error {
		_, err := d.Client.Typed.Apps.DaemonSets(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

func isDaemonSet(owner *metav1.OwnerReference) bool {
	return owner.APIVersion == "apps/v1" && owner.Kind == "DaemonSet"
}

// forbidden is the policy's objection to evicting these pods, if it has one.
func (d Drain) forbidden(pods []corev1.Pod) error {
	var unmanaged, scratch []string
	for _, pod := range pods {
		if observe.Ended(pod.Status) || pod.DeletionTimestamp != nil {
			continue
		}
		// A DaemonSet's pod is among them only if the DaemonSet has gone.
		if owner := metav1.GetControllerOf(&pod); owner == nil || isDaemonSet(owner) {
			unmanaged = append(unmanaged, nameOf(&pod).String())
		}
		if state.LosesData(&pod) {
			scratch = append(scratch, nameOf(&pod).String())
		}
	}
	switch {
	case len(unmanaged) > 0 && d.Policy.UnmanagedPods != format.DeletePods:
		return format.Finding{
			Message: fmt.Sprintf("%s cannot be drained: no controller would bring back pod %s", d.Node, format.List(unmanaged)),
			Remedy:  "delete such pods yourself, or set drain.unmanagedPods: delete",
		}
	case len(scratch) > 0 && d.Policy.EmptyDir == format.BlockPods:
		return format.Finding{
			Message: fmt.Sprintf("%s cannot be drained: the emptyDir of pod %s would be lost", d.Node, format.List(scratch)),
			Remedy:  "move such pods yourself, or set drain.emptyDir: delete",
		}
	}
	return nil
}

func nameOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}
