package observe

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Census reads the [Facts] and the workloads, as far as the credentials allow.
func Census(ctx context.Context, client *kube.Client) (c state.Census, err error) {
	c.Cluster, err = Facts(ctx, client)
	if c.Whole = err == nil; apierrors.IsForbidden(err) {
		c, err = permittedFacts(ctx, client)
	}
	if err != nil {
		return c, err
	}
	for _, kind := range [][2]string{{"DaemonSet", "daemonsets"}, {"Deployment", "deployments"}, {"StatefulSet", "statefulsets"}} {
		q := kube.Query{Resource: kube.Resource{GroupVersionResource: appsv1.SchemeGroupVersion.WithResource(kind[1]), Kind: kind[0]}}
		add := func(object metav1.Object) {
			if found := images(object.(*unstructured.Unstructured)); len(found) > 0 && object.GetDeletionTimestamp() == nil {
				c.Apps = append(c.Apps, state.App{Ref: q.Resource.Ref(object), Image: found[0], Owner: state.OwnerOf(object)})
			}
		}
		if err = client.List(ctx, q, add); apierrors.IsForbidden(err) {
			what := kind[1] + " outside kube-system"
			q.Namespace = metav1.NamespaceSystem
			if err = client.List(ctx, q, add); apierrors.IsForbidden(err) {
				what, err = kind[1], nil
			}
			c.Forbidden = append(c.Forbidden, what)
		}
		if err != nil {
			return c, err
		}
	}
	slices.SortFunc(c.Apps, func(a, b state.App) int { return a.Compare(b.Ref) })
	return c, nil
}

// permittedFacts reads the facts one by one, and does without those that are forbidden.
func permittedFacts(ctx context.Context, client *kube.Client) (state.Census, error) {
	c := state.Census{Cluster: state.Cluster{Live: true}}
	info, err := client.Discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return c, err
	}
	answering, err := format.ParseVersion(info.GitVersion)
	if err = cmp.Or(err, client.Discover(ctx)); err != nil {
		return c, err
	}
	got := func(what string, refusal error) bool {
		if apierrors.IsForbidden(refusal) {
			c.Forbidden = append(c.Forbidden, what)
		} else {
			err = cmp.Or(err, refusal)
		}
		return refusal == nil
	}
	if system, err := client.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{}); got("namespaces", err) {
		c.ID = string(system.UID)
	}
	if nodes, err := Nodes(ctx, client); got("nodes", err) {
		c.Nodes = nodes
	}
	c.APIServers = []format.Version{answering}
	if platform, _, err := clusterVersion(ctx, client); got("OpenShift's ClusterVersion", err) {
		c.Platform = platform
	}
	got("the control plane's pods or leases", new(readings).read(ctx, client))
	return c, err
}
