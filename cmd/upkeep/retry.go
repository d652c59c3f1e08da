package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) retryCommand() *cobra.Command {
	in := &reconcile.Intervention{Command: format.RetryCommand}
	var named []string
	cmd := a.intervening(in, &cobra.Command{
		Use:   "retry [CLUSTER...]",
		Short: "Have the next pass try what has failed again",
		Long: `Lift the clusters' failures, so that the next pass starts those steps afresh: a
rolled-back version is applied again, and a failed Job runs again. It acts at once,
without a pull request, and shows in the audit trail with your name.`,
		Example: `  upkeep retry prod-eu
  upkeep retry --context prod-eu --subject component/web    # needs no Git`,
		PreRunE: func(*cobra.Command, []string) error {
			for _, name := range named {
				if !format.Subject(name).Valid() {
					return fmt.Errorf("%q is not a subject; write component/NAME, pool/NAME or control-plane", name)
				}
				in.Subjects = append(in.Subjects, format.Subject(name))
			}
			return nil
		},
	})
	cmd.Flags().StringArrayVar(&named, "subject", nil, "only this `subject`, such as component/web; may be repeated")
	return cmd
}
