package clusters

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
)

// CurrentContext returns the context that kubectl would use.
func CurrentContext(kubeconfig string) (string, error) {
	name, err := kube.CurrentContext(kubeconfig)
	if err != nil {
		return "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	if name == "" {
		return "", errors.New("the kubeconfig has no current context; name one with --context, or pass the right --kubeconfig")
	}
	return name, nil
}

// ID returns the UID of kube-system. It is meant as a first request, and ends
// with ctx even while client-go waits for an exec plugin.
func (c *Cluster) ID(ctx context.Context) (string, error) {
	var id string
	answered := make(chan error, 1)
	go func() {
		system, err := c.client.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		if err == nil {
			id = string(system.UID)
		}
		answered <- err
	}()
	select {
	case err := <-answered:
		return id, c.unreachable(err)
	case <-ctx.Done():
		return "", c.unreachable(ctx.Err())
	}
}
