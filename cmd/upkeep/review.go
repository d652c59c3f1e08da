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

// reviewing completes check and plan, which differ only in their text.
func (a *app) reviewing(cmd *cobra.Command, o *review.Options, text func(io.Writer, review.Review)) *cobra.Command {
	cmd.ValidArgsFunction, cmd.PreRunE = a.completeClusters, a.checkTrust
	cmd.RunE = func(cmd *cobra.Command, clusters []string) error {
		return a.showReview(cmd.Context(), clusters, *o, text)
	}
	cmd.Flags().StringVar(&o.Base, "base", "", "only what has changed since this `ref`: a branch, a tag or a commit")
	cmd.Flags().BoolVar(&o.Diff, "diff", false, "show each object's diff, with Secrets' values masked")
	cmd.Flags().Func("at", "answer as if it were this `time`: 2027-01-09, '2027-01-09 02:00' in your zone, RFC 3339, or +48h", func(text string) (err error) {
		o.At, err = parseAt(text, time.Now())
		return err
	})
	a.outputFlag(cmd, asJSON, asMarkdown)
	a.planFlags(cmd)
	a.sharedFlags(cmd)
	a.trustFlag(cmd)
	return cmd
}

// showReview prints the clusters' plans in the format asked for. A blocker is errTrouble.
func (a *app) showReview(ctx context.Context, clusters []string, o review.Options, text func(io.Writer, review.Review)) error {
	forecasts, err := reconcile.Preview(ctx, a.on(clusters), o.Question)
	if err != nil {
		return errors.Join(err, a.showInvalid(findingsIn(err)))
	}
	o.ImageCheck = a.options.ImageCheck
	r := review.New(forecasts, o)
	switch a.output {
	case asJSON:
		err = print.PlansJSON(a.stdout, r)
	case asMarkdown:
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
	if a.output == asMarkdown && len(faults) > 0 {
		_, err = io.WriteString(a.stdout, markdown.Invalid(faults))
	}
	return err
}

// annotate uses standard error, which leaves the result free to go to a file.
func (a *app) annotate(marks []review.Shared[review.Fault]) {
	if a.env["GITHUB_ACTIONS"] == "true" {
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
