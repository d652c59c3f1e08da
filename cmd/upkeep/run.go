package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/metrics"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/web"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [CLUSTER...]",
		Short: "Reconcile on a schedule, until stopped",
		Long: `Do what upkeep reconcile does, now and then on the schedule, until SIGTERM or Ctrl-C.
Clusters come and go with their files, and a slow one holds up no other. If Git is
away at the start, it keeps trying.`,
		Example: `  upkeep run --repo https://git.example.com/platform/fleet.git
  upkeep run -l region=eu --schedule '*/5 * * * *'
  upkeep run --listen 8080
  upkeep run --listen 0.0.0.0:8080 --log-format json --webhook-secret-file /etc/upkeep/webhook`,
		ValidArgsFunction: a.completeClusters,
	}
	schedule := cmd.Flags().String("schedule", "@every 1m", "when to pull: a `cron` expression in UTC, or @every and a duration")
	listen := cmd.Flags().String("listen", "", "serve the web page, metrics and probes at this `address`: a port on loopback, or HOST:PORT")
	secretFile := cmd.Flags().String("webhook-secret-file", "", "pull at once on a POST to /webhook that is signed with the secret in this `file`")
	a.outputFlag(cmd)
	a.sharedFlags(cmd)
	a.loopFlags(cmd)
	reports := newReportFlags(cmd, a.logAs())

	cmd.RunE = func(cmd *cobra.Command, clusters []string) error {
		times, err := reconcile.ParseSchedule(*schedule)
		if err != nil {
			return err
		}
		if *secretFile != "" && *listen == "" {
			return errors.New("--webhook-secret-file needs --listen, for the Git host to call")
		}
		meter := metrics.New(buildVersion(), times.Next)
		reporters, err := a.startReporters(cmd, reports, meter)
		if err != nil {
			return err
		}
		defer reporters.close()
		options := a.on(clusters)
		options.Progress = reporters.tell
		if *listen != "" {
			server, err := serve(cmd.Context(), *listen, *secretFile, meter, &options)
			if err != nil {
				return err
			}
			defer server.Close()
		}
		return reconcile.Run(cmd.Context(), options, times)
	}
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
