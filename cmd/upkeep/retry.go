package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) retryCommand() *cobra.Command {
	var kubeContext string
	var named []string
	cmd := &cobra.Command{
		Use:   "retry [CLUSTER...]",
		Short: "Have the next pass try what has failed again",
		Long: `Lift the clusters' failures, so that the next pass starts those steps afresh: a
rolled-back version is applied again, and a failed Job runs again. It acts at once,
without a pull request, and shows in the audit trail with your name.`,
		Example: `  upkeep retry prod-eu
  upkeep retry --context prod-eu --subject component/web    # needs no Git`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			if kubeContext != "" && (len(clusters) > 0 || a.options.Selector != "") {
				return errors.New("--context names the cluster already; give it, or cluster names and -l, but not both")
			}
			var subjects []format.Subject
			for _, name := range named {
				if !format.Subject(name).Valid() {
					return fmt.Errorf("%q is not a subject; write component/NAME, pool/NAME or control-plane", name)
				}
				subjects = append(subjects, format.Subject(name))
			}
			retried, err := reconcile.Retry(cmd.Context(), a.on(clusters), kubeContext, subjects)
			if err != nil {
				return err
			}
			if a.output == "json" {
				err = print.RetriesJSON(a.stdout, retried)
			} else {
				print.Retries(a.stdout, retried)
			}
			if err == nil && slices.ContainsFunc(retried, func(r reconcile.Retried) bool { return r.Err != nil }) {
				return errTrouble
			}
			return err
		},
	}
	cmd.Flags().StringVar(&kubeContext, "context", "", "act on this kubeconfig `context`, without reading the repository")
	cmd.Flags().StringArrayVar(&named, "subject", nil, "only this `subject`, such as component/web; may be repeated")
	return cmd
}
