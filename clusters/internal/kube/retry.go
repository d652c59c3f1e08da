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
