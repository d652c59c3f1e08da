package observe

import (
	"context"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Unended is the field selector for pods that have not ended.
const Unended = "status.phase!=Succeeded,status.phase!=Failed"

// Ended reports whether a pod has succeeded or failed.
func Ended(status corev1.PodStatus) bool {
	return status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
}

// NoPrePull is the label selector that leaves out a pre-pull's pods, which run nothing and soon go.
const NoPrePull = "!" + PrePullLabel

// Workloads reads what a drain has to reckon with.
func Workloads(ctx context.Context, client *kube.Client) (*state.Workloads, error) {
	w := &state.Workloads{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return paged(ctx, client.Typed.Core.Pods("").List, metav1.ListOptions{FieldSelector: "spec.nodeName!=," + Unended, LabelSelector: NoPrePull}, func(pod *corev1.Pod) {
			pod.ManagedFields = nil
			w.Pods = append(w.Pods, *pod)
		})
	})
	group.Go(func() error {
		return paged(ctx, client.Typed.Policy.PodDisruptionBudgets("").List, metav1.ListOptions{}, func(budget *policyv1.PodDisruptionBudget) {
			budget.ManagedFields = nil
			w.Budgets = append(w.Budgets, *budget)
		})
	})
	group.Go(func() (err error) { w.Operated, err = operated(ctx, client); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return w, nil
}

func operated(ctx context.Context, client *kube.Client) (map[state.Ref]bool, error) {
	found, deployments := map[state.Ref]bool{}, map[types.UID]bool{}
	apps := appsv1.SchemeGroupVersion.WithResource
	for _, resource := range []kube.Resource{
		{GroupVersionResource: apps("deployments"), Kind: "Deployment"}, // before their ReplicaSets
		{GroupVersionResource: apps("replicasets"), Kind: "ReplicaSet"},
		{GroupVersionResource: apps("statefulsets"), Kind: "StatefulSet"},
	} {
		err := client.List(ctx, kube.Query{Resource: resource, MetadataOnly: true}, func(object metav1.Object) {
			switch owner := metav1.GetControllerOf(object); {
			case owner == nil:
			case kube.BuiltIn(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group) && !deployments[owner.UID]:
			case resource.Kind == "Deployment":
				deployments[object.GetUID()] = true
			default:
				found[resource.Ref(object)] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
