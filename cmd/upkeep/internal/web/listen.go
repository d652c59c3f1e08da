// Package web serves the read-only page, the JSON that it is drawn from, and
// the loop's probes, metrics and push webhook.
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
	"sync/atomic"
	"syscall"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile"
)

// A Server holds a port.
type Server struct {
	listener net.Listener
	http     http.Server
	host     string
	page     atomic.Pointer[http.Handler] // nil until Show
}

// A Loop is what a reconciler serves beside the page.
type Loop struct {
	// Stopping is closed when it begins to stop.
	Stopping <-chan struct{}
	Metrics  http.Handler
	// Webhook may be nil.
	Webhook http.Handler
}

// Listen takes a port, as PORT, :PORT or HOST:PORT, and answers on it in the
// background. Without a host it is loopback's, since the page asks nobody who
// they are. The loop may be nil.
func Listen(address string, loop *Loop) (*Server, error) {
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
	s.http.Handler = s.handler(loop)
	s.http.ReadHeaderTimeout, s.http.ReadTimeout = 10*time.Second, 30*time.Second
	s.http.WriteTimeout, s.http.IdleTimeout = 2*time.Minute, 2*time.Minute
	s.http.MaxHeaderBytes = 64 << 10
	go func() { _ = s.http.Serve(s.listener) }() // It rides out what it can, and otherwise ends at Close.
	return s, nil
}

// handler asks for loopback's name only where an answer tells of the fleet.
func (s *Server) handler(loop *Loop) http.Handler {
	private := func(h http.Handler) http.Handler {
		if s.address().IP.IsLoopback() {
			return onlyFor(s.host, h)
		}
		return h
	}
	mux := http.NewServeMux()
	mux.Handle("/", private(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page := s.page.Load(); page != nil {
			(*page).ServeHTTP(w, r)
		} else {
			http.Error(w, unread, http.StatusServiceUnavailable)
		}
	})))
	if loop == nil {
		return mux
	}
	// A restart would bring back neither Git nor a cluster.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-loop.Stopping:
			http.Error(w, "upkeep is stopping", http.StatusServiceUnavailable)
		default:
			if s.page.Load() == nil {
				http.Error(w, unread, http.StatusServiceUnavailable)
			} else {
				fmt.Fprintln(w, "ok")
			}
		}
	})
	mux.Handle("GET /metrics", private(loop.Metrics))
	if loop.Webhook != nil {
		mux.Handle("POST /webhook", loop.Webhook)
	}
	return mux
}

const unread = "upkeep has not read the repository yet; its log says why"

func (s *Server) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// URL is where the page is.
func (s *Server) URL() string {
	return "http://" + net.JoinHostPort(s.host, strconv.Itoa(s.address().Port)) + "/"
}

// Show starts to serve the page, and makes the server ready.
func (s *Server) Show(watch *reconcile.Watch) {
	page := routes(watch)
	s.page.Store(&page)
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
