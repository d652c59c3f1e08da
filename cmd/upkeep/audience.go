package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/metrics"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/notify"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/source/format"
)

// outlets are the flags that say where notifications go.
type outlets struct {
	webhookFile, slackFile string
	on                     notify.Filter
}

func (a *app) outletFlags(cmd *cobra.Command, o *outlets) {
	flags := cmd.Flags()
	flags.StringVar(&o.webhookFile, "notify-url-file", "", "post events as JSON to the URL in this `file` (default: $UPKEEP_NOTIFY_URL)")
	flags.StringVar(&o.slackFile, "slack-url-file", "", "post events to the Slack webhook whose URL is in this `file` (default: $UPKEEP_SLACK_URL)")
	o.on = notify.Changes
	(&choice[notify.Filter]{&o.on, notify.Filters, nil}).addTo(cmd, "notify-on", "which `events` to post: trouble, changes or all")

	// It takes effect as it is read, so that a mistake in a later flag is JSON too.
	logFormat, stderr := "text", a.stderr
	(&choice[string]{&logFormat, []string{"text", "json"}, func() {
		if a.stderr = stderr; logFormat == "json" {
			a.stderr = print.NewRecorder(stderr)
		}
	}}).addTo(cmd, "log-format", "the `format` of standard error: text or json")
}

// An audience is all that hears of the loop's work.
type audience struct {
	progress *print.Progress
	notifier *notify.Notifier
	meter    *metrics.Meter
	release  func()
}

// gather sets up the audience of run or, without a meter, that of reconcile.
func (a *app) gather(o outlets, meter *metrics.Meter) (*audience, error) {
	var destinations []notify.Destination
	for _, d := range []struct {
		kind                 notify.Kind
		flag, file, variable string
	}{
		{notify.Webhook, "--notify-url-file", o.webhookFile, "UPKEEP_NOTIFY_URL"},
		{notify.Slack, "--slack-url-file", o.slackFile, "UPKEEP_SLACK_URL"},
	} {
		if d.file != "" {
			destinations = append(destinations, notify.Destination{Kind: d.kind, Origin: d.flag, URL: func() (string, error) { return readSecret(d.flag, d.file) }})
		} else if url := strings.TrimSpace(a.getenv(d.variable)); url != "" {
			destinations = append(destinations, notify.Destination{Kind: d.kind, Origin: d.variable, URL: func() (string, error) { return url, nil }})
		}
	}
	all := &audience{meter: meter}
	options, clock := notify.Options{Filter: o.on, Tell: func(news format.Progress) { all.progress.Show(news) }}, time.TimeOnly
	if meter != nil {
		options.Count, options.Git, clock = meter.CountNotifications, true, time.RFC3339
		options.Patience = a.options.MaxStaleness
	}
	var err error
	if all.notifier, err = notify.New(destinations, options); err != nil {
		return nil, err
	}
	all.progress, all.release = print.NewProgress(a.stderr, clock), captureStderr(a.stderr)
	return all, nil
}

func (a *audience) tell(news format.Progress) {
	a.progress.Show(news)
	a.notifier.Hear(news)
	if a.meter != nil {
		a.meter.Hear(news)
	}
}

func (a *audience) close() {
	a.notifier.Close()
	a.progress.Close()
	a.release()
}

// captureStderr keeps a log of JSON pure, until release: it takes in what
// libraries and a kubeconfig's exec plugins would print beside it.
func captureStderr(stderr io.Writer) (release func()) {
	if _, isLog := stderr.(*print.Recorder); !isLog {
		return func() {}
	}
	log.SetFlags(0)
	log.SetOutput(stderr)
	reader, writer, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	original, copied := os.Stderr, make(chan struct{})
	os.Stderr = writer
	go func() {
		defer close(copied)
		_, _ = io.Copy(stderr, io.MultiReader(reader, strings.NewReader("\n")))
	}()
	return func() {
		os.Stderr = original
		_ = writer.Close()
		select {
		case <-copied:
		case <-time.After(time.Second): // A plugin that hangs keeps the pipe open.
		}
	}
}

// readSecret returns the one line in a flag's file. No error quotes it, or the
// file's name: that may be the secret, given by mistake.
func readSecret(flag, file string) (string, error) {
	const longest = 16 << 10
	f, err := os.Open(file)
	var data []byte
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), longest+1))
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		err = cause.Err
	}
	switch secret := strings.TrimSpace(string(data)); {
	case err != nil:
		return "", fmt.Errorf("%s cannot be read: %w; name a file that holds the secret", flag, err)
	case secret == "":
		return "", fmt.Errorf("%s is empty; put the secret in it", flag)
	case len(data) > longest || strings.ContainsAny(secret, "\r\n\x00"):
		return "", fmt.Errorf("%s is not one line of text, up to 16 KiB; put nothing but the secret in it", flag)
	default:
		return secret, nil
	}
}
