package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

const (
	// probeTimeout is short because a firewall drops most such requests without a word.
	probeTimeout = 2 * time.Second
	// silence is how long an address that did not answer is left alone.
	silence = 10 * time.Minute
)

var errNotAsked = errors.New("the address is not asked")

// Readiness asks /readyz, and reads the server's clock, by which Leases have to
// be judged. A server that will not say, as behind some proxies, counts as ready.
func (c *Client) Readiness(ctx context.Context) (ready bool, now time.Time, err error) {
	response, err := c.get(ctx, c.direct, "/readyz")
	if err != nil {
		return false, now, err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection is kept
	if now, err = http.ParseTime(response.Header.Get("Date")); err != nil {
		now = time.Now()
	}
	return response.StatusCode < http.StatusInternalServerError, now, nil
}

// VersionAfresh asks for the version on a new connection, which a load balancer
// may give to another API server.
func (c *Client) VersionAfresh(ctx context.Context) (string, error) {
	transport := &http.Transport{Proxy: c.config.Proxy}
	if transport.Proxy == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return c.version(ctx, transport)
}

// VersionAt asks the API server at host:port for its version. That server must
// show the certificate that the kubeconfig expects, since a private address can
// mean another machine on upkeep's own network.
func (c *Client) VersionAt(ctx context.Context, address string) (string, error) {
	c.mu.RLock()
	silent := time.Since(c.silent[address]) < silence
	c.mu.RUnlock()
	if silent || c.config.Insecure || !rest.IsConfigTransportTLS(*c.config) {
		return "", errNotAsked
	}
	found, err := c.version(ctx, &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{Timeout: probeTimeout}).DialContext(ctx, network, address)
	}})
	if err != nil && ctx.Err() == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.silent[address] = time.Now()
	}
	return found, err
}

func (c *Client) version(ctx context.Context, transport *http.Transport) (_ string, err error) {
	transport.DisableKeepAlives, transport.ForceAttemptHTTP2, transport.TLSHandshakeTimeout = true, true, probeTimeout
	if transport.TLSClientConfig, err = rest.TLSConfigFor(c.config); err != nil {
		return "", err
	}
	authenticated, err := rest.HTTPWrappersForConfig(c.config, transport)
	if err != nil {
		return "", err
	}
	response, err := c.get(ctx, &http.Client{Transport: authenticated, Timeout: probeTimeout}, "/version")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("/version answers %s", response.Status)
	}
	var info version.Info
	err = json.NewDecoder(response.Body).Decode(&info)
	return info.GitVersion, err
}

func (c *Client) get(ctx context.Context, client *http.Client, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Discovery.RESTClient().Get().AbsPath(path).URL().String(), nil)
	if err != nil {
		return nil, err
	}
	return client.Do(request)
}
