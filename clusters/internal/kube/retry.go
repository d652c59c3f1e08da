package kube

import (
	"context"
	"time"
)

// Retry makes a request at least once, and again, backing off, for as long as
// its error is worth another try and the deadline has not passed.
func Retry(ctx context.Context, deadline time.Time, worth func(error) bool, request func() error) error {
	for pause := NewBackoff(); ; {
		if err := request(); err == nil || !worth(err) || time.Now().After(deadline) || !pause.Wait(ctx) {
			return err
		}
	}
}

// A Backoff spaces out tries, from 25 ms up to 2 s apart.
type Backoff struct{ next time.Duration }

// NewBackoff starts at the shortest pause.
func NewBackoff() *Backoff { return &Backoff{25 * time.Millisecond} }

// Wait pauses, and reports whether ctx is still alive.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-time.After(b.next):
		b.next = min(2*b.next, 2*time.Second)
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
