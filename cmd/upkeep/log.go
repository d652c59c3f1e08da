package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) logCommand() *cobra.Command {
	var (
		query          source.Query
		subject, since string
	)
	cmd := &cobra.Command{
		Use:   "log [CLUSTER]",
		Short: "Show what happened, when, and who asked for it",
		Long: `Show the audit trail, newest first, from upkeep's commits. In a checkout it is as
new as your last pull. For a node, it ends by saying whether an upgrade took it away.`,
		Example: `  upkeep log
  upkeep log prod-eu --since 7d
  upkeep log --subject node/worker-7
  upkeep log -l region=eu --subject coredns --limit 0 -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("log takes at most one cluster; choose several with -l")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.completeClusters(cmd, args, typed)
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, clusters []string) (err error) {
			if query.Limit < 0 {
				return errors.New("--limit cannot be negative; 0 shows all")
			}
			if query.Subject, err = parseSubject(subject); err != nil {
				return err
			}
			if query.Since, err = parseSince(since, time.Now()); err != nil {
				return err
			}
			trail, err := reconcile.Log(cmd.Context(), a.on(clusters), query)
			if err != nil {
				return err
			}
			if a.output == "json" {
				return print.LogJSON(a.stdout, trail, query)
			}
			print.Log(a.stdout, trail, query)
			return nil
		},
	}
	cmd.Flags().StringVar(&subject, "subject", "", "only this `subject`: cluster, control-plane, pool/NAME, node/NAME or a component")
	cmd.Flags().StringVar(&since, "since", "", "only what happened since this `time`: 7d, 12h, 2027-01-09 or 2027-01-09T02:00:00Z")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 20, "the `number` of entries to show; 0 for all")
	for _, name := range []string{"subject", "since", "limit"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
	}
	return cmd
}

// parseSubject takes a bare name for a component's.
func parseSubject(text string) (format.Subject, error) {
	switch subject := format.Subject(text); {
	case text == "" || subject == format.WholeCluster || subject.Valid() || subject.IsNode() && text != "node/":
		return subject, nil
	case !strings.Contains(text, "/"):
		return format.ComponentSubject(text), nil
	}
	return "", fmt.Errorf("%q is not a subject; write cluster, control-plane, pool/NAME, node/NAME or component/NAME", text)
}

// parseSince reads a time without an offset in the zone of now.
func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.Add(-time.Duration(days) * 24 * time.Hour), nil
		}
	}
	if length, err := time.ParseDuration(text); err == nil && length >= 0 {
		return now.Add(-length), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since %q is not a time; write one such as 7d, 12h, 2027-01-09 or 2027-01-09T02:00:00Z", text)
}
