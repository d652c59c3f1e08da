package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) renderCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "render CLUSTER [COMPONENT]",
		Short: "Print a cluster's manifests",
		Long: `Print the manifests of one component, or of all in the order in which they are
applied, from the files as they are, committed or not. Secrets are printed too,
but with stand-ins for what SOPS has encrypted or a chart makes at random.`,
		Example: `  upkeep render prod-eu coredns
  upkeep render prod-eu | kubectl diff --server-side -f -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return errors.New("render takes a cluster and at most one component; see upkeep render --help")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.completeClusters(cmd, args, typed)
			}
			if snapshot := a.forCompletion(cmd); snapshot != nil && len(args) == 1 {
				cluster, _ := snapshot.Cluster(args[0])
				for _, c := range cluster.Components {
					names = append(names, c.Name)
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append(args, "")
			a.options.Progress = func(news format.Progress) { fmt.Fprintln(a.stderr, "warning:", news.Text) }
			objects, faults, err := reconcile.Render(cmd.Context(), a.options, args[0], args[1])
			switch {
			case err != nil:
				return err
			case len(faults) > 0:
				// Half a render, piped into something that prunes, would do harm.
				print.Findings(a.stderr, faults)
				return errTrouble
			case a.output == "json":
				return print.ObjectsJSON(a.stdout, objects)
			}
			return render.Write(a.stdout, objects)
		},
	}
}
