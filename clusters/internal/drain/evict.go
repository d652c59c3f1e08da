package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An eviction is a pod that is still there, and the last answer about it.
type eviction struct {
	pod      *corev1.Pod
	refusal  error
	patience kube.Patience
}

// evict returns when these very pods have gone, whatever has taken their names.
func (d Drain) evict(ctx context.Context, pods []corev1.Pod) error {
	var left []*eviction
	for i := range pods {
		left = append(left, &eviction{pod: &pods[i]})
	}
	for pause := kube.NewBackoff(); len(left) > 0; {
		d.Report(fmt.Sprintf("draining %s: %s left, such as %s", d.Node, format.Count(len(left), "pod"), nameOf(left[0].pod)))
		_ = kube.Each(ctx, left, func(e *eviction) error { e.refusal = d.request(ctx, e.pod); return nil })
		if !pause.Wait(ctx) {
			return ctx.Err()
		}
		var err error
		if left, err = d.remaining(ctx, left); err != nil {
			return err
		}
		for _, e := range left {
			if hopeful := e.patience.Bears(e.refusal); e.refusal != nil && (!hopeful || time.Now().After(d.Deadline)) {
				return d.refused(ctx, e)
			}
		}
		if len(left) > 0 && time.Now().After(d.Deadline) {
			pod := left[0].pod
			return format.Finding{
				Message: fmt.Sprintf("%s was not drained in time: pod %s was evicted but does not go", d.Node, nameOf(pod)),
				Remedy:  fmt.Sprintf("check its finalizers, its grace period and the node's kubelet: kubectl -n %s describe pod %s", pod.Namespace, pod.Name),
			}
		}
	}
	return nil
}

// request asks for one eviction. A budget refuses it with 429.
func (d Drain) request(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	body := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	// Without the client's own retries, which would hold up the other pods for minutes.
	err := d.Client.Typed.Policy.RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).
		Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(body).Do(ctx).Error()
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil // The next look tells whether it has gone.
	}
	return err
}

// remaining drops the evictions whose pods have gone, and gives the others their pods as they are now.
func (d Drain) remaining(ctx context.Context, evictions []*eviction) ([]*eviction, error) {
	pods, err := d.pods(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(evictions, func(e *eviction) bool {
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.UID == e.pod.UID })
		if i >= 0 {
			e.pod = &pods[i]
		}
		return i < 0
	}), nil
}

// refused explains why a pod could not be evicted.
func (d Drain) refused(ctx context.Context, e *eviction) error {
	if !kube.Answered(e.refusal) {
		return e.refusal
	}
	pod := nameOf(e.pod)
	switch budgets := d.budgets(ctx, e.pod); {
	case len(budgets) > 1:
		return format.Finding{
			Message: fmt.Sprintf("%s cannot be drained: pod %s is under the PodDisruptionBudgets %s, and Kubernetes evicts no pod that has several", d.Node, pod, format.List(budgets)),
			Remedy:  "change their selectors so that only one covers it",
		}
	case len(budgets) == 1 && apierrors.IsTooManyRequests(e.refusal):
		return format.Finding{
			Message: fmt.Sprintf("%s was not drained in time: PodDisruptionBudget %s/%s does not allow the eviction of pod %s", d.Node, pod.Namespace, budgets[0], pod),
			Remedy:  "give that workload more ready replicas on other nodes, loosen the budget, or raise drain.timeout",
		}
	}
	return format.Finding{
		Message: fmt.Sprintf("%s cannot be drained: the eviction of pod %s is refused: %s", d.Node, pod, e.refusal),
		Remedy:  "remove the obstacle that the message names, or move the pod yourself",
	}
}

// budgets names those that cover a pod, if they can be read.
func (d Drain) budgets(ctx context.Context, pod *corev1.Pod) (names []string) {
	list, err := d.Client.Typed.Policy.PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, budget := range list.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			names = append(names, budget.Name)
		}
	}
	return names
}
