// Package kube is the connection to one cluster: its clients, the kinds that
// it serves, and the ways of reading and writing objects.
//
// Start at [Connect], then [Client.List], [Client.Follow] and [Client.Apply].
package kube

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const (
	// Manager is upkeep's field manager.
	Manager = "upkeep"
	// ManagedLabel is on every object that upkeep applies, so that one list
	// finds them all. It never decides what is deleted.
	ManagedLabel = "upkeep.sh/managed"

	// requestTimeout leaves room for a webhook's longest timeout, 30 s.
	requestTimeout = 45 * time.Second
)

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	Dynamic   dynamic.Interface
	Typed     Typed
	Discovery *discovery.DiscoveryClient
	// These have a queue of their own, so that slow applies cannot starve the Lease.
	Core     corev1.CoreV1Interface
	Leases   coordinationv1.CoordinationV1Interface
	Identity authenticationv1.AuthenticationV1Interface

	kubeconfig string
	config     *rest.Config
	direct     *http.Client
	metadata   metadata.Interface

	mu      sync.RWMutex
	catalog catalog
	// silent has the API servers' own addresses that did not answer, and when.
	silent map[string]time.Time
}

// A ConfigError means that there was no way to even try the cluster.
type ConfigError struct{ error }

// Connect prepares a client without making a request. An empty kubeconfig
// means $KUBECONFIG, then ~/.kube/config.
func Connect(kubeconfig, context string) (*Client, error) {
	config, err := load(kubeconfig, context)
	if err != nil {
		return nil, ConfigError{err}
	}
	config.UserAgent, config.Timeout = Manager, requestTimeout
	config.QPS = -1 // bounded by concurrency instead, and by the server's Retry-After
	config.WarningHandler = rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{next} })
	direct, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, ConfigError{err}
	}
	queued := *direct
	queued.Transport = queue{direct.Transport, make(chan struct{}, 2*parallel)}

	c := &Client{kubeconfig: kubeconfig, config: config, direct: direct, silent: map[string]time.Time{}}
	var errs [7]error
	c.Dynamic, errs[0] = dynamic.NewForConfigAndClient(config, &queued)
	c.metadata, errs[1] = metadata.NewForConfigAndClient(config, &queued)
	c.Discovery, errs[2] = discovery.NewDiscoveryClientForConfigAndClient(config, direct)
	c.Core, errs[3] = corev1.NewForConfigAndClient(config, direct)
	c.Leases, errs[4] = coordinationv1.NewForConfigAndClient(config, direct)
	c.Identity, errs[5] = authenticationv1.NewForConfigAndClient(config, direct)
	c.Typed, errs[6] = newTyped(config, &queued)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, ConfigError{err}
	}
	return c, nil
}

// In returns the client for another context of the same kubeconfig, or c itself for "".
func (c *Client) In(context string) (*Client, error) {
	if context == "" {
		return c, nil
	}
	return Connect(c.kubeconfig, context)
}

// Objects returns the client for a resource's objects in a namespace, or in none or all for "".
func (c *Client) Objects(resource Resource, namespace string) dynamic.ResourceInterface {
	return c.Dynamic.Resource(resource.GroupVersionResource).Namespace(namespace)
}

// Address is the URL at which the cluster is reached.
func (c *Client) Address() string { return c.config.Host }
