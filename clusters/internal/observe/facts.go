// Package observe reads a cluster into plain values, and never writes to it.
//
// [Facts] is what holds for the cluster as a whole; [Inspect] looks up the
// objects of components, with one list for each kind.
package observe

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Facts reads the cluster's identity, control plane, nodes and kinds.
func Facts(ctx context.Context, client *kube.Client) (state.Cluster, error) {
	seen := state.Cluster{Live: true}
	var found readings
	group, together := errgroup.WithContext(ctx)
	group.Go(func() error {
		system, err := client.Core.Namespaces().Get(together, metav1.NamespaceSystem, metav1.GetOptions{})
		if err == nil {
			seen.ID = string(system.UID)
		}
		return err
	})
	group.Go(func() error { return client.Discover(together) })
	group.Go(func() error { return found.read(together, client) })
	group.Go(func() (err error) { seen.Nodes, err = Nodes(together, client); return err })
	err := group.Wait()
	if err == nil {
		seen.Control, err = found.control(ctx, client, seen.Nodes)
	}
	seen.Namespaced = client.Scopes()
	return seen, err
}

// paged calls each for every item of a typed list, a page at a time.
func paged[List, Item runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions, each func(Item)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = 1000, 1
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		each(item.(Item))
		return nil
	})
}
