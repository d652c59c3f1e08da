package kube

import (
	"context"
	"errors"
	"net/http"
)

// ErrFenced means that a write was not sent, because its step is another reconciler's now.
var ErrFenced = errors.New("another upkeep has taken over")

type guardKey struct{}

// Fence returns a context under which stands is asked before every write, on any
// Client. Its error is the write's; ErrFenced ends the context too.
//
// A step keeps trying through an outage. Without this, it could cordon a node or
// apply a version long after a successor had finished with them.
func Fence(ctx context.Context, stands func(context.Context) error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	return context.WithValue(ctx, guardKey{}, func(ctx context.Context) error {
		err := stands(ctx)
		if errors.Is(err, ErrFenced) {
			cancel()
		}
		return err
	}), cancel
}

// fence sits below the queue and client-go's own retries, where no wait can follow it.
type fence struct{ next http.RoundTripper }

func (f fence) RoundTrip(r *http.Request) (*http.Response, error) {
	if guard, ok := r.Context().Value(guardKey{}).(func(context.Context) error); ok && r.Method != http.MethodGet {
		if err := guard(r.Context()); err != nil {
			if r.Body != nil {
				r.Body.Close()
			}
			return nil, err
		}
	}
	return f.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go cancel a request.
func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }
