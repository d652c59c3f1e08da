package main

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	story := demo.Story{
		Out: a.stdout,
		Upkeep: func(ctx context.Context, args []string) int {
			// Without the environment, so that no UPKEEP_ variable can turn the demo on a real fleet.
			return (&app{stdout: a.stdout, stderr: a.stdout}).execute(ctx, args)
		},
	}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch upkeep upgrade a real control plane, in a local sandbox",
		Long: `Start a real Kubernetes control plane on loopback, with simulated kubelets, and take
an example fleet through an install, a bump, a bad bump, its revert, and an upgrade
of Kubernetes by two minors. It needs Linux, but neither root nor Docker, and touches
no cluster or repository of yours.`,
		Example: `  upkeep demo
  upkeep demo --keep`,
		Args: noArguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Closing the window is as good a way to leave as Ctrl-C.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			return story.Tell(ctx)
		},
	}
	cmd.Flags().BoolVar(&story.Keep, "keep", false, "leave the sandbox, the loop and its web page running until Ctrl-C, to play with")
	cmd.Flags().StringVar(&story.Programs, "sandbox-programs", "", "a `folder` with etcd and the Kubernetes servers (default: install them in the cache)")
	return cmd
}
