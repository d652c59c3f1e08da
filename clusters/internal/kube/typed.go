package kube

import (
	"errors"
	"net/http"

	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	batchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryv1 "k8s.io/client-go/kubernetes/typed/discovery/v1"
	nodev1 "k8s.io/client-go/kubernetes/typed/node/v1"
	policyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"
)

// Typed has the groups that upkeep uses. The whole clientset would add megabytes to the binary.
type Typed struct {
	Apps      appsv1.AppsV1Interface
	Batch     batchv1.BatchV1Interface
	Core      corev1.CoreV1Interface
	Discovery discoveryv1.DiscoveryV1Interface
	Node      nodev1.NodeV1Interface
	Policy    policyv1.PolicyV1Interface
}

func newTyped(config *rest.Config, client *http.Client) (t Typed, _ error) {
	var errs [6]error
	t.Apps, errs[0] = appsv1.NewForConfigAndClient(config, client)
	t.Batch, errs[1] = batchv1.NewForConfigAndClient(config, client)
	t.Core, errs[2] = corev1.NewForConfigAndClient(config, client)
	t.Discovery, errs[3] = discoveryv1.NewForConfigAndClient(config, client)
	t.Node, errs[4] = nodev1.NewForConfigAndClient(config, client)
	t.Policy, errs[5] = policyv1.NewForConfigAndClient(config, client)
	return t, errors.Join(errs[:]...)
}
