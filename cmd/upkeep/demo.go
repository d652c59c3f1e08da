package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	story := demo.Story{
		Out:    a.stdout,
		Upkeep: func(ctx context.Context, args []string) int { return execute(ctx, args, a.stdout, a.stdout) },
	}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Tell the whole story on a local sandbox",
		Long: `Start a real Kubernetes control plane on loopback, with simulated kubelets, and take
an example fleet through an install, a bump, a bad bump and its revert. It needs
Linux, but neither root nor Docker, and touches no cluster or repository of yours.`,
		Example: `  upkeep demo
  upkeep demo --keep`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return story.Tell(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&story.Keep, "keep", false, "leave the sandbox and the loop running until Ctrl-C, to play with")
	cmd.Flags().StringVar(&story.Programs, "sandbox-programs", "", "a `folder` with etcd and the Kubernetes servers (default: install them in the cache)")
	return cmd
}
