package main

import (
	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
)

func (a *app) planCommand() *cobra.Command {
	var o review.Options
	cmd := &cobra.Command{
		Use:   "plan [CLUSTER...]",
		Short: "Show the steps that upkeep would take, what they do, and what blocks them",
		Long: `Compare what the files ask for, committed or not, with what status/ says that each
cluster runs. Show the steps in order, when each can start, what changes in place,
what is replaced or deleted, and which nodes are drained. It needs no cluster
credentials, and lists what it could not check without them.

It changes nothing. It exits 1 on a blocker; with --base, only on one that the change
brings.`,
		Example: `  upkeep plan
  upkeep plan prod-eu --live --diff
  upkeep plan --at 2027-01-09T02:00:00+01:00
  upkeep plan --base origin/main -o markdown    # a review comment
  upkeep plan -o json | jq '.clusters[].blockers'`,
	}
	cmd.Flags().BoolVar(&o.Live, "live", false, "ask the clusters instead of their status files; it still changes nothing")
	return a.reviewing(cmd, &o, print.Plans)
}
