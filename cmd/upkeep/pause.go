package main

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

// longestReason keeps a reason fit for a summary and a trailer.
const longestReason = 500

func (a *app) pauseCommand() *cobra.Command {
	return a.intervening(&reconcile.Intervention{Command: format.PauseCommand}, &cobra.Command{
		Use:   "pause [CLUSTER...]",
		Short: "Stop new steps and nodes from starting, at once",
		Long: `Pause the clusters, or the whole fleet, without a pull request and even with Git down.
Once it has answered, no further step or node starts; work in hand finishes. It shows
in the audit trail with your name, and holds later waves until upkeep resume.`,
		Example: `  upkeep pause prod-eu --reason 'checkout errors are up'
  upkeep pause -l region=eu
  upkeep pause --context prod-eu    # needs no Git`,
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.intervening(&reconcile.Intervention{Command: format.ResumeCommand}, &cobra.Command{
		Use:   "resume [CLUSTER...]",
		Short: "End a pause",
		Long: `End what upkeep pause began, whoever asked for it, in the clusters or the whole fleet.
A running upkeep fetches and carries on within seconds. It does not undo paused: true
in Git, but says where that is.`,
		Example: `  upkeep resume prod-eu --reason 'it was the database'
  upkeep resume --context prod-eu    # needs no Git`,
	})
}

// intervening gives pause, resume and retry what they have in common.
func (a *app) intervening(in *reconcile.Intervention, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&in.Context, "context", "", "act on this kubeconfig `context`, without reading the repository")
	cmd.Flags().StringVar(&in.Why, "reason", "", "why, in a `text` for the audit trail")
	_ = cmd.RegisterFlagCompletionFunc("reason", cobra.NoFileCompletions)
	cmd.ValidArgsFunction = a.completeClusters
	cmd.RunE = func(cmd *cobra.Command, clusters []string) error {
		switch {
		case in.Context != "" && (len(clusters) > 0 || a.options.Selector != ""):
			return errors.New("--context names the cluster already; give it, or cluster names and -l, but not both")
		case in.Context == "" && cmd.Flags().Changed("context"), a.options.Selector == "" && cmd.Flags().Changed("selector"):
			// An unset variable in a script must not stand for the whole fleet.
			return errors.New("--context or -l is empty; give it a value, or leave it out for the whole fleet")
		case utf8.RuneCountInString(in.Why) > longestReason:
			return fmt.Errorf("--reason is longer than %d characters; give a sentence or a link", longestReason)
		}
		options := a.on(clusters)
		options.Progress = func(news format.Progress) { print.Error(a.stderr, errors.New(news.Text)) }
		answers, err := reconcile.Intervene(cmd.Context(), options, *in, func(answer reconcile.Answer) {
			if a.output == "text" {
				print.Answer(a.stdout, *in, answer)
			}
		})
		if err == nil && a.output == "json" {
			err = print.AnswersJSON(a.stdout, in.Command, answers)
		}
		if err == nil && slices.ContainsFunc(answers, func(answer reconcile.Answer) bool { return answer.Err != nil }) {
			return errTrouble
		}
		return err
	}
	return cmd
}
