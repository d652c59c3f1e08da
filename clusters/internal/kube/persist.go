package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// doubt is how long an answer must stand before it is believed, if an API
// server that has just started gives it too.
const doubt = 10 * time.Second

// Persist makes requests through a control plane's restart. It tries at least
// once, and again until the deadline while the server is away or hangs.
func Persist(ctx context.Context, deadline time.Time, requests func(context.Context) error) error {
	var patience Patience
	return Retry(ctx, deadline, patience.Bears, func() error {
		bounded, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return requests(bounded)
	})
}

// Patience follows the outcomes of one request that is being repeated.
type Patience struct{ since time.Time }

// Bears reports whether err is an error that is worth another try.
func (p *Patience) Bears(err error) bool {
	if err == nil || Passing(err) || errors.Is(err, context.DeadlineExceeded) {
		p.since = time.Time{}
		return err != nil
	}
	if p.since.IsZero() {
		p.since = time.Now()
	}
	return doubtful(err) && time.Since(p.since) < doubt
}

// doubtful covers a server that has not yet read its roles or its CRDs, one
// that has lost etcd, and an answer that broke off.
func doubtful(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return true
	}
	code := status.Status().Code
	return code == http.StatusUnauthorized || code == http.StatusForbidden || code >= http.StatusInternalServerError
}
