package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/markdown"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/web"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) statusCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show the fleet, or one cluster with what it waits for",
		Long: `Show what the status files say. In a checkout they are as new as your last pull.
It exits 1 if a cluster needs attention. With --serve it shows them as a web page
instead, which follows the repository until Ctrl-C.`,
		Example: `  upkeep status
  upkeep status prod-eu
  upkeep status --serve
  upkeep status --repo https://git.example.com/platform/fleet.git -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("status takes at most one cluster; choose several with -l")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeClusters(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, clusters []string) error {
			if address != "" {
				return a.servePage(cmd.Context(), address, clusters)
			}
			statuses, err := reconcile.Statuses(cmd.Context(), a.on(clusters))
			if err != nil {
				return err
			}
			if len(clusters) == 1 && a.output == "text" {
				a.showCluster(cmd.Context(), statuses[0])
			} else if err := a.showFleet(statuses); err != nil {
				return err
			}
			return troubled(statuses)
		},
	}
	cmd.Flags().StringVar(&address, "serve", "", "serve the web page; give another `address` as --serve=PORT or --serve=HOST:PORT")
	cmd.Flags().Lookup("serve").NoOptDefVal = "127.0.0.1:8080"
	return cmd
}

// likeAddress matches what was meant for --serve, and came as a cluster for want of an equals sign.
var likeAddress = regexp.MustCompile(`^(.*:)?\d+$`)

func (a *app) servePage(ctx context.Context, address string, clusters []string) error {
	options, progress := a.on(clusters), print.NewProgress(a.stderr, time.TimeOnly)
	defer progress.Close()
	options.Progress = progress.Show
	watch, err := reconcile.Follow(ctx, options)
	if err != nil && len(clusters) == 1 && likeAddress.MatchString(clusters[0]) {
		return fmt.Errorf("%w; for an address, write --serve=%s", err, clusters[0])
	} else if err != nil {
		return err
	}
	server, err := web.Listen(address, nil)
	if err != nil {
		return fmt.Errorf("--serve: %w", err)
	}
	defer server.Close()
	server.Show(watch)
	fmt.Fprintf(a.stdout, "The web page is at %s\n", server.URL())
	<-ctx.Done()
	return nil
}

func (a *app) showFleet(statuses []format.Status) error {
	switch a.output {
	case "json":
		return print.FleetJSON(a.stdout, statuses)
	case "markdown":
		_, err := io.WriteString(a.stdout, markdown.Fleet(statuses))
		return err
	}
	print.Fleet(a.stdout, statuses)
	return nil
}
