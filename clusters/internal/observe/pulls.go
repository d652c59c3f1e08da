package observe

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// SystemPulls lists the images of the pods in kube-system, once for each
// workload. Jobs come and go, and are left out so that a status stays still.
func SystemPulls(ctx context.Context, client *kube.Client) (pulls []state.Pull, err error) {
	type use struct {
		of    state.Ref
		image string
	}
	listed := map[use]bool{}
	err = paged(ctx, client.Typed.Core.Pods(metav1.NamespaceSystem).List, metav1.ListOptions{FieldSelector: Unended, LabelSelector: NoPrePull}, func(pod *corev1.Pod) {
		of := workloadOf(pod)
		if pod.DeletionTimestamp != nil || of.GroupKind() == state.JobKind {
			return
		}
		for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			if key := (use{of, c.Image}); !listed[key] {
				listed[key] = true
				pulls = append(pulls, state.Pull{Image: c.Image, Of: of, Secrets: names(pod.Spec.ImagePullSecrets), Never: c.ImagePullPolicy == corev1.PullNever})
			}
		}
	})
	return pulls, err
}

// workloadOf is the object that a manifest would have for a pod.
func workloadOf(pod *corev1.Pod) state.Ref {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return state.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	}
	ref := state.Ref{Group: schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group, Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok && owner.Kind == "ReplicaSet" {
		ref.Kind, ref.Name = "Deployment", name
	}
	return ref
}

// ObservedPulls lists the images of a component that another tool runs.
func ObservedPulls(ctx context.Context, client *kube.Client, c format.Component) (pulls []state.Pull, err error) {
	q, err := Query(client, c)
	if err != nil {
		return nil, err
	}
	err = client.List(ctx, q, func(object metav1.Object) {
		pulls = append(pulls, state.Manifest{Ref: q.Resource.Ref(object), Body: object.(*unstructured.Unstructured)}.Pulls()...)
	})
	return pulls, err
}

// PullSecrets returns the Docker configurations that a pod and its ServiceAccount
// name, from the manifests and from the cluster. Like the kubelet, it passes over
// a Secret that does not exist or may not be read.
func PullSecrets(ctx context.Context, client *kube.Client, pull state.Pull, coming []state.Manifest) (configs [][]byte, _ error) {
	namespace, core := pull.Of.Namespace, client.Typed.Core
	accounts, err := versionsOf(ctx, core.ServiceAccounts(namespace).Get, state.Ref{Kind: "ServiceAccount", Namespace: namespace, Name: pull.ServiceAccount}, coming)
	if err != nil {
		return nil, err
	}
	named := slices.Clone(pull.Secrets)
	for _, account := range accounts {
		named = append(named, names(account.ImagePullSecrets)...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(named))) {
		secrets, err := versionsOf(ctx, core.Secrets(namespace).Get, state.Ref{Kind: "Secret", Namespace: namespace, Name: name}, coming)
		if err != nil {
			return nil, err
		}
		for _, secret := range secrets {
			for _, key := range []string{corev1.DockerConfigJsonKey, corev1.DockerConfigKey} {
				if text, ok := secret.StringData[key]; ok {
					configs = append(configs, []byte(text))
				} else if data, ok := secret.Data[key]; ok {
					configs = append(configs, data)
				}
			}
		}
	}
	return configs, nil
}

// versionsOf returns an object as the manifests have it, and as the cluster does.
func versionsOf[T any](ctx context.Context, get func(context.Context, string, metav1.GetOptions) (*T, error), ref state.Ref, coming []state.Manifest) (all []*T, _ error) {
	if ref.Name == "" || ref.Namespace == "" {
		return nil, nil
	}
	for _, m := range coming {
		if m.Ref != ref {
			continue
		}
		// What does not convert is for the apply to complain of.
		if object := new(T); runtime.DefaultUnstructuredConverter.FromUnstructured(m.Body.Object, object) == nil {
			all = append(all, object)
		}
	}
	live, err := get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return all, nil
	}
	return append(all, live), err
}

func names(references []corev1.LocalObjectReference) (all []string) {
	for _, r := range references {
		all = append(all, r.Name)
	}
	return all
}
