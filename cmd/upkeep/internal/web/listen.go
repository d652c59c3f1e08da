// Package web serves the read-only page, and the JSON that it is drawn from.
//
// Start at [Listen] and routes.go. fleet.go, cluster.go and timeline.go turn a
// [reconcile.Overview] into one document each. The folder page holds what the
// browser runs, as it is served; start there at main.js.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile"
)

// A Server holds a port.
type Server struct {
	listener net.Listener
	http     http.Server
	host     string
}

// Listen takes a port, as PORT, :PORT or HOST:PORT. Without a host it is
// loopback's, since the page asks nobody who they are.
func Listen(address string) (*Server, error) {
	full := address
	if !strings.Contains(address, ":") {
		full = ":" + address
	}
	host, port, err := net.SplitHostPort(full)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return nil, fmt.Errorf("%q is not an address to listen on; write a port, such as 8080, or a host and a port, such as 0.0.0.0:8080", address)
	}
	s := &Server{host: cmp.Or(host, "127.0.0.1")}
	full = net.JoinHostPort(s.host, port)
	if s.listener, err = net.Listen("tcp", full); errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use; give another port, or 0 for any that is free", full)
	} else if err != nil {
		return nil, fmt.Errorf("%w; give an address of this machine, and a port that you may use", err)
	}
	return s, nil
}

func (s *Server) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// URL is where the page is.
func (s *Server) URL() string {
	return "http://" + net.JoinHostPort(s.host, strconv.Itoa(s.address().Port)) + "/"
}

// Show starts to answer, in the background.
func (s *Server) Show(watch *reconcile.Watch) {
	s.http.Handler = routes(watch)
	if s.address().IP.IsLoopback() {
		s.http.Handler = onlyFor(s.host, s.http.Handler)
	}
	s.http.ReadHeaderTimeout, s.http.ReadTimeout = 10*time.Second, 30*time.Second
	s.http.WriteTimeout, s.http.IdleTimeout = 2*time.Minute, 2*time.Minute
	s.http.MaxHeaderBytes = 64 << 10
	go func() { _ = s.http.Serve(s.listener) }() // It rides out what it can, and otherwise ends at Close.
}

// Close gives the requests in hand a moment, and frees the port.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.http.Shutdown(ctx)
	_ = s.http.Close()
	_ = s.listener.Close()
}

// onlyFor keeps out a web site that has pointed its own name at loopback, which
// a browser would let read the fleet. Any port will do, for tunnels.
func onlyFor(host string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := (&url.URL{Host: r.Host}).Hostname()
		if !strings.EqualFold(asked, host) && !strings.EqualFold(asked, "localhost") && !net.ParseIP(asked).IsLoopback() {
			http.Error(w, "upkeep listens on loopback, and answers only to localhost; have a proxy send that as Host", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
