package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/markdown"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show the fleet, or one cluster with what it waits for",
		Long: `Show what the status files say. In a checkout they are as new as your last pull.
It exits 1 if a cluster needs attention.`,
		Example: `  upkeep status
  upkeep status prod-eu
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
			statuses, err := reconcile.Statuses(cmd.Context(), a.on(clusters))
			if err != nil {
				return err
			}
			if len(clusters) == 1 && a.output == "text" {
				print.Cluster(a.stdout, statuses[0])
			} else if err := a.showFleet(statuses); err != nil {
				return err
			}
			return troubled(statuses)
		},
	}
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
