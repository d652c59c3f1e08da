package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/metrics"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/notify"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/source/format"
)

// reportFlags say where the loop's news goes.
type reportFlags struct {
	logFormat, notifyOn   choice
	notifyFile, slackFile string
}

// newReportFlags adds them to a command. logAs, if set, hears of --log-format.
func newReportFlags(cmd *cobra.Command, logAs func(string)) *reportFlags {
	r := &reportFlags{
		logFormat: choice{asText, []string{asText, asJSON}, logAs},
		notifyOn:  choice{word: string(notify.Changes), words: []string{string(notify.Trouble), string(notify.Changes), string(notify.All)}},
	}
	flags := newFlags()
	flags.Var(&r.logFormat, "log-format", "the `format` of standard error: text or json")
	flags.StringVar(&r.slackFile, "slack-url-file", "", "post events to the Slack webhook whose URL is in this `file` (default: the URL in $"+slackURLVariable+")")
	flags.StringVar(&r.notifyFile, "notify-url-file", "", "post events as JSON to the URL in this `file` (default: the URL in $"+notifyURLVariable+")")
	flags.Var(&r.notifyOn, "notify-on", "which `events` to post: trouble, changes or all")
	addFlags(cmd, reportSection, flags)
	return r
}

// logAs returns what switches standard error to a format. It takes effect as
// the flag is read, so that a mistake in a later flag is JSON too.
func (a *app) logAs() func(string) {
	stderr := a.stderr
	return func(logFormat string) {
		if a.stderr = stderr; logFormat == asJSON {
			a.stderr = print.NewRecorder(stderr)
		}
	}
}

// destinations reads no file yet: each is read for each post, so that it can rotate.
func (r *reportFlags) destinations(cmd *cobra.Command, env map[string]string) (all []notify.Destination, _ error) {
	add := func(kind notify.Kind, flag, file, variable string) {
		if file != "" {
			all = append(all, notify.Destination{Kind: kind, Origin: flag, URL: func() (string, error) { return readSecret(flag, file) }})
		} else if url := strings.TrimSpace(env[variable]); url != "" {
			all = append(all, notify.Destination{Kind: kind, Origin: variable, URL: func() (string, error) { return url, nil }})
		}
	}
	add(notify.Webhook, "--notify-url-file", r.notifyFile, notifyURLVariable)
	add(notify.Slack, "--slack-url-file", r.slackFile, slackURLVariable)
	if len(all) == 0 {
		return nil, refuse(cmd, "with nowhere to post; add --slack-url-file or --notify-url-file", "notify-on")
	}
	return all, nil
}

// reporters are all that hear of the loop's work.
type reporters struct {
	progress *print.Progress
	notifier *notify.Notifier
	meter    *metrics.Meter
	release  func()
}

// startReporters starts those of run or, without a meter, those of reconcile.
func (a *app) startReporters(cmd *cobra.Command, flags *reportFlags, meter *metrics.Meter) (*reporters, error) {
	destinations, err := flags.destinations(cmd, a.env)
	if err != nil {
		return nil, err
	}
	r, clock := &reporters{meter: meter, release: func() {}}, time.TimeOnly
	options := notify.Options{Filter: notify.Filter(flags.notifyOn.word), Tell: func(news format.Progress) { r.progress.Show(news) }}
	if meter != nil {
		options.Count, options.Git, options.Patience, clock = meter.CountNotifications, true, a.options.MaxStaleness, time.RFC3339
	}
	if r.notifier, err = notify.New(destinations, options); err != nil {
		return nil, err
	}
	r.progress = print.NewProgress(a.stderr, clock)
	if recorder, ok := a.stderr.(*print.Recorder); ok {
		r.release = recorder.CaptureStderr()
	}
	return r, nil
}

func (r *reporters) tell(news format.Progress) {
	r.progress.Show(news)
	r.notifier.Hear(news)
	if r.meter != nil {
		r.meter.Hear(news)
	}
}

func (r *reporters) close() {
	r.notifier.Close()
	r.progress.Close()
	r.release()
}
