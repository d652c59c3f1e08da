package main

import (
	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [CLUSTER...]",
		Short: "Validate and render the files, and fail on a blocker",
		Long: `The gate for pull requests: validate the files, committed or not, render them, and
look for all that would block an upgrade. It needs no cluster credentials, and lists
what it could not check without them.

It exits 1 on a blocker; with --base, only on one that the change brings. On GitHub
Actions, faults also appear as annotations.`,
		Example: `  upkeep check
  upkeep check --base origin/main
  upkeep check --base origin/main --diff -o markdown    # a review comment`,
	}
	return a.reviewing(cmd, new(review.Options), print.Check)
}
