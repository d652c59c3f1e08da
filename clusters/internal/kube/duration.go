package kube

import (
	"strings"
	"time"
)

// Duration writes a timeout as people type it: 5m for 5m0s.
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
