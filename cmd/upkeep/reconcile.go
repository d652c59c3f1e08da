package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
)

func (a *app) reconcileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reconcile [CLUSTER...]",
		Short: "Pull, and work until each cluster is current, must wait or has failed",
		Long: `Pull the branch, bring the named clusters (default: all) to what it asks for, and commit
what was observed to status/. Only commits count: given a checkout, upkeep pulls from
its origin and pushes there, or commits into the checkout if it has none.

It can be stopped at any moment, and the next pass carries on. Exit code 0 does not
mean that nothing is left: a cluster that waits for a window gives it too.`,
		Example: `  upkeep reconcile
  upkeep reconcile prod-eu --repo https://git.example.com/platform/fleet.git --timeout 20m`,
		ValidArgsFunction: a.completeClusters,
	}
	timeout := cmd.Flags().Duration("timeout", 0, "stop after this long, and leave unfinished steps to the next pass (default: no limit)")
	a.outputFlag(cmd, asJSON, asMarkdown)
	a.sharedFlags(cmd)
	a.loopFlags(cmd)
	reports := newReportFlags(cmd, a.logAs())

	cmd.RunE = func(cmd *cobra.Command, clusters []string) error {
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		reporters, err := a.startReporters(cmd, reports, nil)
		if err != nil {
			return err
		}
		options := a.on(clusters)
		options.Progress = reporters.tell
		report, err := reconcile.Once(ctx, options)
		reporters.close()
		if err != nil {
			return err
		}
		return a.showReport(report)
	}
	return cmd
}

func (a *app) showReport(report reconcile.Report) error {
	if err := a.showFleet(report.Statuses); err != nil {
		return err
	}
	if len(report.Errors) > 0 {
		print.Error(a.stderr, errors.Join(report.Errors...))
		return errTrouble
	}
	return troubled(report.Statuses)
}
