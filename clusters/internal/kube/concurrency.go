package kube

import (
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"
)

// parallel is how many requests one task makes at once; a cluster gets twice that.
const parallel = 16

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
