package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/web"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) reconcileCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "reconcile [CLUSTER...]",
		Short: "Pull, and work until each cluster is current, must wait or has failed",
		Long: `Pull the branch, apply what has changed in order, wait for it to be healthy, and
commit what was observed. Only commits count: given a checkout, upkeep uses its
origin, or commits into the checkout if it has none.

It can be stopped at any moment; the next pass carries on.`,
		Example: `  upkeep reconcile
  upkeep reconcile prod-eu --repo https://git.example.com/platform/fleet.git --timeout 20m`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			ctx := cmd.Context()
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			options, progress := a.on(clusters), print.NewProgress(a.stderr, time.TimeOnly)
			options.Progress = progress.Show
			report, err := reconcile.Once(ctx, options)
			progress.Close()
			if err != nil {
				return err
			}
			if err := a.showFleet(report.Statuses); err != nil {
				return err
			}
			if len(report.Errors) > 0 {
				print.Error(a.stderr, errors.Join(report.Errors...))
				return errTrouble
			}
			return troubled(report.Statuses)
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "stop after this long, leaving unfinished steps to the next pass (default: no limit)")
	a.stalenessFlag(cmd)
	a.commandFlag(cmd)
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	var schedule, listen string
	cmd := &cobra.Command{
		Use:   "run [CLUSTER...]",
		Short: "Reconcile on a schedule, until stopped",
		Long: `Reconcile now, and then on the schedule, until SIGTERM or Ctrl-C. Clusters come and
go with their files, and none waits for another.`,
		Example: `  upkeep run --repo https://git.example.com/platform/fleet.git
  upkeep run -l region=eu --schedule '*/5 * * * *'
  upkeep run --listen 8080`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			times, err := reconcile.ParseSchedule(schedule)
			if err != nil {
				return err
			}
			options, progress := a.on(clusters), print.NewProgress(a.stderr, time.RFC3339)
			defer progress.Close()
			options.Progress = progress.Show
			if listen != "" {
				server, err := web.Listen(listen)
				if err != nil {
					return fmt.Errorf("--listen: %w", err)
				}
				defer server.Close()
				options.Watching = func(watch *reconcile.Watch) {
					server.Show(watch)
					progress.Show(format.Progress{Kind: format.Notice, Text: "The web page is at " + server.URL()})
				}
			}
			return reconcile.Run(cmd.Context(), options, times)
		},
	}
	cmd.Flags().StringVar(&schedule, "schedule", "@every 1m", "when to pull: a `cron` expression, or @every and a duration")
	cmd.Flags().StringVar(&listen, "listen", "", "serve the web page at this `address`: a port on loopback, or HOST:PORT")
	a.stalenessFlag(cmd)
	a.commandFlag(cmd)
	return cmd
}

func (a *app) stalenessFlag(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&a.options.MaxStaleness, "max-staleness", 5*time.Minute, "start nothing new once Git has been away this long")
}

func (a *app) commandFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&a.options.AllowedCommands, "allow-command", nil, "let drivers run commands that begin with these `words`, such as 'aws eks'; may be repeated")
}
