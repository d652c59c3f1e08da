package observe

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/source/format"
)

// samples is how often a load balancer is asked, for each server behind it. One
// that picks at random then hides a given server less than once in a hundred looks.
const samples = 5

// askEach gathers the versions of API servers that do not show as pods: from
// each one's own address or, failing that, through the load balancer.
func askEach(ctx context.Context, client *kube.Client, servers int) []format.Version {
	var (
		mu       sync.Mutex
		versions []format.Version
	)
	note := func(text string, err error) error {
		if err != nil {
			return err
		}
		version, err := format.ParseVersion(text)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			versions = append(versions, version)
		}
		return err
	}
	err := kube.Each(ctx, addresses(ctx, client), func(address string) error { return note(client.VersionAt(ctx, address)) })
	if err != nil || len(versions) < servers {
		// A server that is being replaced does not answer, and has no version.
		_ = kube.Each(ctx, make([]struct{}, samples*servers), func(struct{}) error { return note(client.VersionAfresh(ctx)) })
	}
	return versions
}

// addresses are those that the API servers advertise, if they can be read.
func addresses(ctx context.Context, client *kube.Client) []string {
	var all []string
	list := client.Typed.Discovery.EndpointSlices(metav1.NamespaceDefault).List
	_ = paged(ctx, list, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=kubernetes"}, func(slice *discoveryv1.EndpointSlice) {
		for _, endpoint := range slice.Endpoints {
			if len(endpoint.Addresses) > 0 && len(slice.Ports) > 0 && slice.Ports[0].Port != nil {
				all = append(all, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*slice.Ports[0].Port))))
			}
		}
	})
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
