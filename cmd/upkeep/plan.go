package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
)

func (a *app) planCommand() *cobra.Command {
	var q reconcile.Question
	cmd := &cobra.Command{
		Use:   "plan [CLUSTER...]",
		Short: "Show the steps that upkeep would take, and what blocks them",
		Long: `Compare the files, committed or not, with the status files, and show the steps in
order. It needs no cluster credentials, and lists what it could not check without
them. It changes nothing, and exits 1 if anything is blocked.`,
		Example: `  upkeep plan
  upkeep plan prod-eu --live
  upkeep plan -o json | jq '.clusters[].blockers'`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			return a.showPlan(cmd.Context(), clusters, q)
		},
	}
	cmd.Flags().BoolVar(&q.Live, "live", false, "ask the clusters instead of their status files")
	cmd.Flags().StringVar(&q.Base, "base", "", "compare with this `ref`")
	a.commandFlag(cmd)
	return cmd
}

// showPlan prints the clusters' plans in the format asked for. A blocker is errTrouble.
func (a *app) showPlan(ctx context.Context, clusters []string, q reconcile.Question) error {
	forecasts, err := reconcile.Preview(ctx, a.on(clusters), q)
	if err != nil {
		return err
	}
	if a.output == "json" {
		err = print.PlansJSON(a.stdout, forecasts)
	} else {
		print.Plans(a.stdout, forecasts)
	}
	if err == nil && slices.ContainsFunc(forecasts, func(f reconcile.Forecast) bool { return len(f.Plan.Blockers) > 0 }) {
		return errTrouble
	}
	return err
}
