// Package drain empties a node, and puts it back in service.
//
// Start at [Drain.Do]. Pods leave only by eviction, so every budget holds, and
// a drain that is stopped anywhere can simply be done again.
package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Drain is one attempt at emptying a node.
type Drain struct {
	Client   *kube.Client
	Node     string
	Policy   format.Drain
	Deadline time.Time
	Report   func(string)
	// Self is the pod that upkeep runs in, if any. See [Self].
	Self types.NamespacedName
	// Resumed keeps Self where it is: it may be the successor of a pod that has
	// just evicted itself, and would do so for ever.
	Resumed bool
	// Replaceable is asked last, and keeps Self where it is if it says no.
	Replaceable func() bool
}

var errNodeGone = errors.New("the node has gone")

// Do cordons the node and returns when its pods, or the node itself, have gone.
// The error is a [format.Finding] unless it is a request's own. The cordon stays either way.
func (d Drain) Do(ctx context.Context) error {
	if err := d.empty(ctx); !errors.Is(err, errNodeGone) {
		return err
	}
	return nil
}

func (d Drain) empty(ctx context.Context) error {
	d.Report("cordoning " + d.Node)
	if err := kube.Persist(ctx, d.Deadline, func(ctx context.Context) error { return cordon(ctx, d.Client, d.Node) }); err != nil {
		return err
	}
	pods, _, err := d.leaving(ctx)
	if err == nil {
		err = d.evict(ctx, pods)
	}
	if err != nil {
		return err
	}

	// The scheduler may have placed a pod before it saw the cordon. One that
	// tolerates the cordon has come back of its own accord, and would again.
	pods, self, err := d.leaving(ctx)
	if err == nil {
		err = d.evict(ctx, slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return tolerates(&pod, cordonTaint) }))
	}
	if err != nil || self == nil || d.Resumed {
		return err
	}

	var movable bool
	err = kube.Persist(ctx, d.Deadline, func(ctx context.Context) (err error) {
		movable, err = fitsElsewhere(ctx, d.Client, self)
		return err
	})
	if err != nil || !movable || !d.Replaceable() {
		return err
	}
	return d.evict(ctx, []corev1.Pod{*self})
}

// leaving lists the pods that have to go, and apart from them upkeep's own.
func (d Drain) leaving(ctx context.Context) (pods []corev1.Pod, self *corev1.Pod, err error) {
	var gone bool
	err = kube.Persist(ctx, d.Deadline, func(ctx context.Context) (err error) {
		if gone, err = d.nodeGone(ctx); gone || err != nil {
			return err
		}
		pods, err = d.evictable(ctx)
		return err
	})
	if gone {
		return nil, nil, errNodeGone
	} else if err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return nameOf(&pod) == d.Self }); i >= 0 {
		self = pods[i].DeepCopy()
		pods = slices.Delete(pods, i, i+1)
	}
	return pods, self, d.forbidden(pods)
}

// evictable lists the node's pods but for those that belong to it: static pods,
// and those of a DaemonSet that exists.
func (d Drain) evictable(ctx context.Context) (pods []corev1.Pod, _ error) {
	list, err := d.Client.Typed.Core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + d.Node, LabelSelector: observe.NoPrePull})
	if err != nil {
		return nil, err
	}
	for _, pod := range list.Items {
		_, stays := pod.Annotations[corev1.MirrorPodAnnotationKey]
		if owner := metav1.GetControllerOf(&pod); owner != nil && isDaemonSet(owner) && !ended(&pod) {
			_, err := d.Client.Typed.Apps.DaemonSets(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
			stays = stays || err == nil
		}
		if !stays {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

func isDaemonSet(owner *metav1.OwnerReference) bool {
	return owner.APIVersion == "apps/v1" && owner.Kind == "DaemonSet"
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (d Drain) nodeGone(ctx context.Context) (bool, error) {
	_, err := d.Client.Core.Nodes().Get(ctx, d.Node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	return false, err
}

// forbidden is the policy's objection to evicting these pods, if it has one.
func (d Drain) forbidden(pods []corev1.Pod) error {
	var unmanaged, scratch []string
	for _, pod := range pods {
		if ended(&pod) || pod.DeletionTimestamp != nil {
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
