package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) bumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bump [CLUSTER...] NAME=VERSION...",
		Short: "Change versions in the clusters' files, and show the plan",
		Long: `Change versions in clusters/CLUSTER.yaml, keeping comments and layout. NAME is a
component, kubernetes or pool/NAME. The version "latest" is the newest that the
repository lists: a component's version folders and versions, or the releases.
A version that comes from upkeep.yaml is overridden in the cluster's file.

With -l, a cluster is skipped if it lacks the component, or if the version follows
something else, such as a channel. Either every file is edited or none, and nothing
is committed. If the plan is blocked, the exit code is 1 and the edits stay.`,
		Example: `  upkeep bump prod-eu coredns=1.12.1
  upkeep bump prod-eu prod-us kubernetes=1.34.3 cert-manager=latest
  upkeep bump -l region=eu kubernetes=latest`,
		ValidArgsFunction: a.completeBump,
		RunE: func(cmd *cobra.Command, args []string) error {
			clusters, bumps, err := parseBumps(args)
			if err != nil {
				return err
			}
			bumped, err := reconcile.Bump(cmd.Context(), a.on(clusters), bumps)
			if err != nil {
				return err
			}
			var concerned []string
			for _, b := range bumped {
				print.Bumped(a.stderr, b)
				if !b.Skipped {
					concerned = append(concerned, b.Cluster)
				}
			}
			if len(concerned) == 0 {
				return errors.New("every cluster was skipped, so nothing was changed")
			}
			return a.showReview(cmd.Context(), slices.Compact(concerned), review.Options{}, print.Plans)
		},
	}
	a.outputFlag(cmd, asJSON, asMarkdown)
	a.planFlags(cmd)
	a.sharedFlags(cmd)
	return cmd
}

func parseBumps(args []string) (clusters []string, bumps []format.Bump, err error) {
	for _, arg := range args {
		if !strings.Contains(arg, "=") {
			clusters = append(clusters, arg)
			continue
		}
		b, err := format.ParseBump(arg)
		if err != nil {
			return nil, nil, err
		}
		bumps = append(bumps, b)
	}
	if len(bumps) == 0 {
		return nil, nil, errors.New("bump needs NAME=VERSION, as in upkeep bump prod web=1.2.0; see upkeep bump --help")
	}
	return clusters, bumps, nil
}
