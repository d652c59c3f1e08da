package main

import (
	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/reconcile"
)

func (a *app) checkCommand() *cobra.Command {
	var q reconcile.Question
	cmd := &cobra.Command{
		Use:               "check [CLUSTER...]",
		Short:             "Validate and render the files, and fail on a blocker",
		Example:           `  upkeep check --base origin/main`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			return a.showPlan(cmd.Context(), clusters, q)
		},
	}
	cmd.Flags().StringVar(&q.Base, "base", "", "compare with this `ref`")
	a.commandFlag(cmd)
	return cmd
}
