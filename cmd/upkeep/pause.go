package main

import (
	"context"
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
		Long: `Pause the named clusters or, with none named, the whole fleet. It writes to the clusters
themselves, so it needs their credentials, and works even with Git down.

Once it has answered, no further step or node starts; work under way finishes. It shows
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

func (a *app) retryCommand() *cobra.Command {
	in := &reconcile.Intervention{Command: format.RetryCommand}
	cmd := &cobra.Command{
		Use:   "retry [CLUSTER...]",
		Short: "Have the next pass try what has failed again",
		Long: `Clear the failures of the clusters, or of the whole fleet, so that the next pass of
upkeep run or upkeep reconcile starts those steps afresh: a rolled-back version is
applied again, and a failed Job or driver runs again. It needs no pull request, and
shows in the audit trail with your name.`,
		Example: `  upkeep retry prod-eu
  upkeep retry --context prod-eu --subject component/web    # needs no Git`,
	}
	cmd.Flags().Func("subject", "only this `subject`: control-plane, pool/NAME or a component; may be repeated", func(text string) error {
		subject, _ := parseSubject(text)
		if !subject.Valid() {
			return errors.New("write component/NAME, pool/NAME or control-plane")
		}
		in.Subjects = append(in.Subjects, subject)
		return nil
	})
	return a.intervening(in, cmd)
}

// intervening completes pause, resume and retry.
func (a *app) intervening(in *reconcile.Intervention, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction, cmd.PreRunE = a.completeClusters, a.checkTrust
	cmd.RunE = func(cmd *cobra.Command, clusters []string) error {
		switch typed := cmd.Flags().Changed; {
		case in.Context == "" && typed("context"), a.options.Selector == "" && typed("selector"):
			// An unset variable in a script must not stand for the whole fleet.
			return errors.New("--context or -l is empty; give it a value, or leave it out for the whole fleet")
		case in.Context != "" && (len(clusters) > 0 || typed("selector") || a.options.Selector != "" && !typed("context")):
			return errors.New("--context names the cluster already; give it, or cluster names and -l, but not both")
		case utf8.RuneCountInString(in.Why) > longestReason:
			return fmt.Errorf("--reason is longer than %d characters; give a sentence or a link", longestReason)
		}
		return a.intervene(cmd.Context(), clusters, *in)
	}
	cmd.Flags().StringVar(&in.Why, "reason", "", "a `text` for the audit trail that says why")
	cmd.Flags().StringVar(&in.Context, "context", "", "act on the cluster of this kubeconfig `context`, without reading the repository")
	a.outputFlag(cmd, asJSON)
	a.sharedFlags(cmd)
	a.trustFlag(cmd)
	return cmd
}

func (a *app) intervene(ctx context.Context, clusters []string, in reconcile.Intervention) error {
	options := a.on(clusters)
	options.Progress = func(news format.Progress) { print.Error(a.stderr, errors.New(news.Text)) }
	answers, err := reconcile.Intervene(ctx, options, in, func(answer reconcile.Answer) {
		if a.output == asText {
			print.Answer(a.stdout, in, answer)
		}
	})
	if err == nil && a.output == asJSON {
		err = print.AnswersJSON(a.stdout, in.Command, answers)
	}
	if err == nil && slices.ContainsFunc(answers, func(answer reconcile.Answer) bool { return answer.Err != nil }) {
		return errTrouble
	}
	return err
}
