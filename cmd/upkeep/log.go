package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source"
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
		Args: oneCluster, ValidArgsFunction: a.completeOneCluster,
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
			if a.output == asJSON {
				return print.LogJSON(a.stdout, trail, query)
			}
			print.Log(a.stdout, trail, query)
			return nil
		},
	}
	cmd.Flags().StringVar(&subject, "subject", "", "only this `subject`: cluster, control-plane, pool/NAME, node/NAME or a component")
	cmd.Flags().StringVar(&since, "since", "", "only what happened since this `time`: 7d, 12h, 2027-01-09 or 2027-01-09T02:00:00Z")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 20, "the `number` of entries to show; 0 for all")
	a.outputFlag(cmd, asJSON)
	a.sharedFlags(cmd)
	return cmd
}
