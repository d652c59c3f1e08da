package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// A network sends HTTP requests through the environment's proxy, trusting the
// authorities that the CA file has at the time.
type network struct {
	caFile   file
	proxy    func(*url.URL) (*url.URL, error)
	secrets  secrets // the proxy's
	patience time.Duration

	mu          sync.Mutex
	authorities []byte
	current     *http.Transport
}

func newNetwork(server *url.URL, o Options) (*network, error) {
	n := &network{caFile: file{"--git-ca-file", o.Access.CAFile}, proxy: httpproxy.FromEnvironment().ProxyFunc(), patience: o.Patience}
	if proxy, _ := n.proxy(server); proxy != nil { // a request reports the error
		password, _ := proxy.User.Password()
		n.secrets = n.secrets.with(proxy.User.Username(), password)
	}
	_, err := n.transport()
	return n, err
}

func (n *network) transport() (_ *http.Transport, err error) {
	var authorities []byte
	if n.caFile.path != "" {
		if authorities, err = n.caFile.read(); err != nil {
			return nil, err
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.current != nil && bytes.Equal(authorities, n.authorities) {
		return n.current, nil
	}
	var trusted *x509.CertPool // nil is the system's
	if n.caFile.path != "" {
		system, _ := x509.SystemCertPool() // a container may have none
		if trusted = cmp.Or(system, x509.NewCertPool()); !trusted.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s has no certificate; give it one or more in PEM form, from -----BEGIN CERTIFICATE-----", n.caFile)
		}
	}
	if n.current != nil {
		n.current.CloseIdleConnections()
	}
	n.authorities, n.current = authorities, &http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return n.proxy(r.URL) },
		OnProxyConnectResponse: checkTunnel,
		TLSClientConfig:        &tls.Config{RootCAs: trusted},
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        90 * time.Second,
		// A handshake outlives the request that began it, and would do so for ever.
		TLSHandshakeTimeout: 2 * n.patience,
		// Without pings, every later request would be sent down a dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: n.patience},
	}
	return n.current, nil
}

func (n *network) closeIdle() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.current.CloseIdleConnections()
}

// A tunnelRefusal is the status with which a proxy turned down a CONNECT.
type tunnelRefusal int

func (t tunnelRefusal) Error() string { return statusText(int(t)) }

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return tunnelRefusal(response.StatusCode)
	}
	return nil
}

// busy reports whether a status may pass by itself.
func busy(code int) bool {
	return code >= http.StatusInternalServerError || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests
}

// do sends a request. Its error gives a cause and a remedy.
func (n *network) do(w *watchdog, request *http.Request, s secrets, follow func(*http.Request, []*http.Request) error) (*http.Response, error) {
	transport, err := n.transport()
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: transport, CheckRedirect: follow}).Do(request)
	if err != nil {
		return nil, cmp.Or(w.interrupted(s), explainNetwork(s.quote(origin(request.URL)), s, err))
	}
	w.progress()
	return response, nil
}

func explainNetwork(server string, s secrets, err error) error {
	status, refused := errors.AsType[tunnelRefusal](err)
	if op, ok := errors.AsType[*net.OpError](err); refused || ok && op.Op == "proxyconnect" {
		err = fmt.Errorf("cannot reach %s through the proxy: %s; check HTTPS_PROXY, HTTP_PROXY and NO_PROXY", server, s.quote(networkFault(err)))
		if refused && !busy(int(status)) {
			return err
		}
		return away{err}
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("TLS failed: the certificate of %s is not trusted (%s); renew it, or give its authority's certificate with --git-ca-file", server, s.quote(certificateFault(untrusted.Err)))
	}
	if _, garbled := errors.AsType[tls.RecordHeaderError](err); garbled || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("TLS failed: %s does not answer in TLS; check the URL's scheme and port", server)
	}
	return unreachable(server, s, err)
}

// certificateFault leaves out the current time.
func certificateFault(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "it has expired or is not yet valid"
	}
	return err.Error()
}
