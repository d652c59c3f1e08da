package clusters

import (
	"context"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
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
	system, err := within(ctx, func() (*corev1.Namespace, error) {
		return c.client.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	})
	if err != nil {
		return "", c.unreachable(err)
	}
	return string(system.UID), nil
}

// User is who the cluster takes the caller for, if it can say.
func (c *Cluster) User(ctx context.Context) string {
	review, err := c.client.Identity.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}
