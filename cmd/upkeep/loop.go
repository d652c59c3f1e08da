package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/metrics"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/web"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) reconcileCommand() *cobra.Command {
	var timeout time.Duration
	var outlets outlets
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
			audience, err := a.gather(outlets, nil)
			if err != nil {
				return err
			}
			options := a.on(clusters)
			options.Progress = audience.tell
			report, err := reconcile.Once(ctx, options)
			audience.close()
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
	a.outletFlags(cmd, &outlets)
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	var schedule, listen, secretFile string
	var outlets outlets
	cmd := &cobra.Command{
		Use:   "run [CLUSTER...]",
		Short: "Reconcile on a schedule, until stopped",
		Long: `Reconcile now, and then on the schedule, until SIGTERM or Ctrl-C. Clusters come and
go with their files, and none waits for another. If Git is away at the start, it
keeps trying.`,
		Example: `  upkeep run --repo https://git.example.com/platform/fleet.git
  upkeep run -l region=eu --schedule '*/5 * * * *'
  upkeep run --listen 8080
  upkeep run --listen 0.0.0.0:8080 --log-format json --webhook-secret-file /etc/upkeep/webhook`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			times, err := reconcile.ParseSchedule(schedule)
			if err != nil {
				return err
			}
			if secretFile != "" && listen == "" {
				return errors.New("--webhook-secret-file needs --listen, for the Git host to call")
			}
			meter := metrics.New(buildVersion(), times.Next)
			audience, err := a.gather(outlets, meter)
			if err != nil {
				return err
			}
			defer audience.close()
			options := a.on(clusters)
			options.Progress = audience.tell
			if listen != "" {
				server, err := serve(cmd.Context(), listen, secretFile, meter, &options)
				if err != nil {
					return err
				}
				defer server.Close()
			}
			return reconcile.Run(cmd.Context(), options, times)
		},
	}
	cmd.Flags().StringVar(&schedule, "schedule", "@every 1m", "when to pull: a `cron` expression, or @every and a duration")
	cmd.Flags().StringVar(&listen, "listen", "", "serve the web page, metrics and probes at this `address`: a port on loopback, or HOST:PORT")
	cmd.Flags().StringVar(&secretFile, "webhook-secret-file", "", "pull at once on a POST to /webhook that is signed with the secret in this `file`")
	a.stalenessFlag(cmd)
	a.commandFlag(cmd)
	a.outletFlags(cmd, &outlets)
	return cmd
}

// serve starts the loop's server, and connects the options to it.
func serve(ctx context.Context, address, secretFile string, meter *metrics.Meter, options *reconcile.Options) (*web.Server, error) {
	loop := &web.Loop{Stopping: ctx.Done(), Metrics: meter.Handler()}
	if secretFile != "" {
		secret := func() (string, error) { return readSecret("--webhook-secret-file", secretFile) }
		if _, err := secret(); err != nil {
			return nil, err
		}
		webhook := web.NewWebhook(secret)
		loop.Webhook, options.Wake = meter.CountWebhook(webhook), webhook.Pushed()
	}
	server, err := web.Listen(address, loop)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	options.Progress(format.Progress{Kind: format.Notice, Text: "Metrics are at " + server.URL() + "metrics"})
	options.Watching = func(watch *reconcile.Watch) {
		server.Show(watch)
		options.Progress(format.Progress{Kind: format.Notice, Text: "The web page is at " + server.URL()})
	}
	return server, nil
}

func (a *app) stalenessFlag(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&a.options.MaxStaleness, "max-staleness", 5*time.Minute, "start nothing new once Git has been away this long")
}

func (a *app) commandFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&a.options.AllowedCommands, "allow-command", nil, "let drivers run commands that begin with these `words`, such as 'aws eks'; may be repeated")
}
