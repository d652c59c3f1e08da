package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render CLUSTER [COMPONENT]",
		Short: "Print a cluster's manifests",
		Long: `Print as YAML the manifests of one component, or of all in the order in which they
are applied, from the files as they are, committed or not. Secrets are printed too,
but with stand-ins for what SOPS has encrypted or a chart makes at random.`,
		Example: `  upkeep render prod-eu coredns
  upkeep render prod-eu | kubectl diff --server-side -f -`,
		Args: takes(1, 2, "a cluster and at most one component"), ValidArgsFunction: a.completeRender, PreRunE: a.checkTrust,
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
			}
			return a.showObjects(objects)
		},
	}
	a.outputFlag(cmd, asJSON)
	a.renderFlags(cmd)
	a.sharedFlags(cmd)
	a.trustFlag(cmd)
	return cmd
}

func (a *app) showObjects(objects []*unstructured.Unstructured) error {
	if a.output == asJSON {
		return print.ObjectsJSON(a.stdout, objects)
	}
	return render.Write(a.stdout, objects)
}
