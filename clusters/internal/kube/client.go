// Package kube is the connection to one cluster: its clients, the kinds that
// it serves, and the two ways of reading objects, [Client.List] and [Client.Follow].
package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

const (
	// Manager is upkeep's field manager.
	Manager = "upkeep"
	// ManagedLabel is on every object that upkeep applies, so that one list
	// finds them all. It never decides what is deleted.
	ManagedLabel = "upkeep.sh/managed"

	// requestTimeout leaves room for a webhook's longest timeout, 30 s.
	requestTimeout = 45 * time.Second
	// parallel is how many requests one task makes at once; a cluster gets twice that.
	parallel = 16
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

func load(kubeconfig, context string) (*rest.Config, error) {
	if context == "in-cluster" {
		config, err := rest.InClusterConfig()
		if err != nil {
			return nil, errors.New("this upkeep has no service account's token: it is a hub, or runs outside a pod")
		}
		return config, nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	if len(file.Contexts) == 0 && os.Getenv(state.PodNameVariable) != "" {
		return nil, errors.New("this pod has no kubeconfig, and the context of its own cluster is in-cluster")
	}
	if file.Contexts[context] == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q", context)
	}
	// Not the deferred loader: given half a context, it falls back to the pod's own cluster.
	return clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}

// queue bounds the requests that await an answer. A watch counts until it is established.
type queue struct {
	next  http.RoundTripper
	slots chan struct{}
}

func (q queue) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case q.slots <- struct{}{}:
		defer func() { <-q.slots }()
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	if q.next == nil {
		return http.DefaultTransport.RoundTrip(r)
	}
	return q.next.RoundTrip(r)
}

// Each calls do for the items, several at once, and returns the error of the
// first item that has one. It stops early only when ctx ends, so that the same
// trouble gives the same error on every try.
func Each[T any](ctx context.Context, items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, item := range items {
		group.Go(func() error {
			if errs[i] = ctx.Err(); errs[i] == nil {
				errs[i] = do(item)
			}
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
