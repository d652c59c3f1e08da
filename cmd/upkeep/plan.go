package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/markdown"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/workflow"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) planCommand() *cobra.Command {
	var q reconcile.Question
	cmd := &cobra.Command{
		Use:   "plan [CLUSTER...]",
		Short: "Show the steps that upkeep would take, what they do, and what blocks them",
		Long: `Compare the files, committed or not, with the status files. Show the steps in order,
when each can start, what changes in place, what is replaced or deleted, and which
nodes are drained. It needs no cluster credentials, and lists what it could not check
without them.

It changes nothing. It exits 1 on a blocker; with --base, only on one that the change
brings.`,
		Example: `  upkeep plan
  upkeep plan prod-eu --live --diff
  upkeep plan --at 2027-01-09T02:00:00+01:00
  upkeep plan --base origin/main -o markdown    # a review comment
  upkeep plan -o json | jq '.clusters[].blockers'`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			return a.showPlan(cmd.Context(), clusters, q)
		},
	}
	cmd.Flags().BoolVar(&q.Live, "live", false, "ask the clusters instead of their status files")
	a.reviewFlags(cmd, &q)
	return cmd
}

func (a *app) reviewFlags(cmd *cobra.Command, q *reconcile.Question) {
	cmd.Flags().StringVar(&q.Base, "base", "", "only what has changed since this branch, tag or commit (a `ref`)")
	cmd.Flags().BoolVar(&a.diff, "diff", false, "show each object's diff, with Secrets' values masked")
	cmd.Flags().Func("at", "answer for this `time`: 2027-01-09, '2027-01-09 02:00' in your zone, RFC 3339, or +48h", func(text string) (err error) {
		q.At, err = parseMoment(text, time.Now())
		return err
	})
	for _, name := range []string{"base", "at"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
	}
	a.commandFlag(cmd)
}

// showPlan prints the clusters' plans in the format asked for. A blocker is errTrouble.
func (a *app) showPlan(ctx context.Context, clusters []string, q reconcile.Question) error {
	return a.showReview(ctx, clusters, q, print.Plans)
}

// showReview serves check and plan, which differ only in their text.
func (a *app) showReview(ctx context.Context, clusters []string, q reconcile.Question, text func(io.Writer, review.Review)) error {
	forecasts, err := reconcile.Preview(ctx, a.on(clusters), q)
	if err != nil {
		return errors.Join(err, a.showInvalid(findingsIn(err)))
	}
	r := review.New(forecasts, review.Options{Question: q, Diff: a.diff, ImageCheck: a.options.ImageCheck})
	switch a.output {
	case "json":
		err = print.PlansJSON(a.stdout, r)
	case "markdown":
		_, err = io.WriteString(a.stdout, markdown.Comment(r))
	default:
		text(a.stdout, r)
	}
	a.annotate(r.Marks())
	if err == nil && r.Blocked() {
		return errTrouble
	}
	return err
}

// showInvalid tells a pull request of the faults in upkeep.yaml. Without a new
// comment, the last one would go on saying that all is well.
func (a *app) showInvalid(faults []format.Finding) (err error) {
	var marks []review.Shared[review.Fault]
	for _, f := range faults {
		marks = append(marks, review.Shared[review.Fault]{It: review.Fault{Finding: f, Blocks: true}})
	}
	a.annotate(marks)
	if a.output == "markdown" && len(faults) > 0 {
		_, err = io.WriteString(a.stdout, markdown.Invalid(faults))
	}
	return err
}

// annotate uses standard error, which leaves the result free to go to a file.
func (a *app) annotate(marks []review.Shared[review.Fault]) {
	if a.getenv("GITHUB_ACTIONS") == "true" {
		workflow.Annotate(a.stderr, marks)
	}
}

// findingsIn returns all the findings that err wraps or joins.
func findingsIn(err error) (all []format.Finding) {
	switch e := err.(type) { //nolint:errorlint // errors.As would stop at the first.
	case format.Finding:
		return []format.Finding{e}
	case interface{ Unwrap() error }:
		return findingsIn(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			all = append(all, findingsIn(inner)...)
		}
	}
	return all
}
