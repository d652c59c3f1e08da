// Command upkeep upgrades Kubernetes clusters by pull request.
//
// Start at root.go. Each command has a file of its name, in which it parses its
// flags, calls package reconcile, and has internal/print show the result.
// flags.go has the flags that several commands take.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

func main() {
	// client-go logs what it also returns, and upkeep says that in its own words.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	a := &app{stdout: os.Stdout, stderr: os.Stderr, env: environment()}
	os.Exit(a.execute(ctx, os.Args[1:]))
}
