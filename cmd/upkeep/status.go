package main

import (
	"cmp"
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
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) statusCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show the fleet, or one cluster with what it waits for",
		Long: `Show what upkeep last committed to status/. It asks no cluster, and in a checkout it
is as new as your last pull. It exits 1 if a cluster needs attention.

With --serve it shows a web page instead, which follows the repository until Ctrl-C.`,
		Example: `  upkeep status
  upkeep status prod-eu
  upkeep status --serve
  upkeep status --repo https://git.example.com/platform/fleet.git -o json`,
		Args: oneCluster, ValidArgsFunction: a.completeOneCluster, PreRunE: a.checkTrust,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			if address != "" {
				if a.output != asText && cmd.Flags().Changed("output") {
					return errors.New("--serve prints no result for -o to format; the server has JSON under /api/v1/")
				}
				return a.servePage(cmd.Context(), address, clusters)
			}
			if err := refuse(cmd, "unless a page shows the plans; add --serve", "enable-helm", "allow-remote-bases"); err != nil {
				return err
			}
			return a.showStatus(cmd.Context(), clusters)
		},
	}
	cmd.Flags().StringVar(&address, "serve", "", "serve the web page; give another `address` as --serve=PORT or --serve=HOST:PORT")
	cmd.Flags().Lookup("serve").NoOptDefVal = "127.0.0.1:8080"
	a.outputFlag(cmd, asJSON, asMarkdown)
	a.renderFlags(cmd)
	a.sharedFlags(cmd)
	a.trustFlag(cmd)
	return cmd
}

func (a *app) showStatus(ctx context.Context, clusters []string) error {
	statuses, err := reconcile.Statuses(ctx, a.on(clusters))
	if err != nil {
		return err
	}
	if len(clusters) == 0 || a.output != asText {
		return cmp.Or(a.showFleet(statuses), troubled(statuses))
	}
	// The cluster's file only sharpens the advice, so the status is shown without it too.
	var cluster format.Cluster
	if snapshot, err := source.Read(ctx, a.options.Source); err == nil {
		cluster, _ = snapshot.Cluster(clusters[0])
	}
	print.Cluster(a.stdout, statuses[0], cluster, time.Now())
	return troubled(statuses)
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
	case asJSON:
		return print.FleetJSON(a.stdout, statuses)
	case asMarkdown:
		_, err := io.WriteString(a.stdout, markdown.Fleet(statuses))
		return err
	}
	print.Fleet(a.stdout, statuses)
	return nil
}
