// Package observe reads a cluster into plain values, and never writes to it.
//
// [Facts] is what holds for the cluster as a whole; [Inspect] looks up the
// objects of components, with one list for each kind.
package observe

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Facts reads the cluster's identity, versions, nodes and kinds.
func Facts(ctx context.Context, client *kube.Client) (state.Cluster, error) {
	// Alone and first, so that the other requests share its connection and its
	// credentials, and an unreachable cluster gives one error.
	system, err := client.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return state.Cluster{}, err
	}
	seen := state.Cluster{Live: true, ID: string(system.UID)}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return client.Discover(ctx) })
	group.Go(func() (err error) { seen.APIServers, err = apiServers(ctx, client); return err })
	group.Go(func() (err error) { seen.Nodes, err = nodes(ctx, client); return err })
	err = group.Wait()
	seen.Namespaced = client.Scopes()
	return seen, err
}

// apiServers asks the one that answers, and adds those that run as pods, since
// behind a load balancer the others may be at another version.
func apiServers(ctx context.Context, client *kube.Client) ([]format.Version, error) {
	info, err := client.Discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	answering, err := format.ParseVersion(info.GitVersion)
	if err != nil {
		return nil, fmt.Errorf("read the API server's version: %w", err)
	}
	pods, err := client.Core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "component=kube-apiserver,tier=control-plane"})
	if err != nil {
		return nil, err
	}
	versions := []format.Version{answering}
	for _, pod := range pods.Items {
		for _, c := range pod.Spec.Containers {
			if v := imageVersion(c.Image); c.Name == "kube-apiserver" && !v.IsZero() && v.Release() != answering.Release() {
				versions = append(versions, v)
			}
		}
	}
	return format.SortVersions(versions), nil
}

func nodes(ctx context.Context, client *kube.Client) ([]state.Node, error) {
	list, err := client.Core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	all := make([]state.Node, len(list.Items))
	for i, node := range list.Items {
		kubelet, _ := format.ParseVersion(node.Status.NodeInfo.KubeletVersion) // none until it has registered
		all[i] = state.Node{Name: node.Name, Labels: node.Labels, Kubelet: kubelet}
	}
	return all, nil
}

// imageVersion is the tag of an image reference, if it has one.
func imageVersion(image string) format.Version {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	version, _ := format.ParseVersion(tag)
	return version
}
