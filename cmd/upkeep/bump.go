package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

func (a *app) bumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bump [CLUSTER...] NAME=VERSION...",
		Short: "Change versions in the clusters' files, and show the plan",
		Long: `Change versions in the clusters' own files, and no other byte. NAME is a component,
kubernetes or pool/NAME. The version "latest" is the newest of a component's version
folders and versions, or of releases. A version from upkeep.yaml gets an override.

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
				fmt.Fprintln(a.stderr, format.OneLine(describeBump(b)))
				if !b.Skipped {
					concerned = append(concerned, b.Cluster)
				}
			}
			if len(concerned) == 0 {
				return errors.New("every cluster was skipped, so nothing was changed")
			}
			return a.showPlan(cmd.Context(), slices.Compact(concerned), reconcile.Question{})
		},
	}
	a.commandFlag(cmd)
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

func describeBump(b format.Bumped) string {
	var text string
	switch {
	case b.Skipped:
		return fmt.Sprintf("%s: %s skipped: %s", b.Cluster, b.Name(), b.Note)
	case b.At.File == "":
		text = fmt.Sprintf("%s: %s is already at %s", b.Cluster, b.Name(), b.To)
	case b.From == "":
		text = fmt.Sprintf("%s: %s set to %s", b.At, b.Name(), b.To)
	default:
		text = fmt.Sprintf("%s: %s %s -> %s", b.At, b.Name(), b.From, b.To)
	}
	if b.Note != "" {
		text += " (" + b.Note + ")"
	}
	return text
}

// completeBump offers clusters, then NAME= as well, and after the = its versions.
func (a *app) completeBump(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	snapshot := a.forCompletion(cmd)
	if snapshot == nil || len(args) == 0 && a.options.Selector == "" {
		return a.completeClusters(cmd, args, typed)
	}
	all, _ := snapshot.Clusters()
	chosen := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return a.options.Selector == "" && !slices.Contains(args, name) })
	words := slices.DeleteFunc(all, func(name string) bool { return slices.Contains(chosen, name) })
	for _, name := range chosen {
		cluster, _ := snapshot.Cluster(name)
		for subject, versions := range knownVersions(cluster) {
			if !strings.HasPrefix(typed, subject+"=") {
				words = append(words, subject+"=")
				continue
			}
			words = append(words, subject+"=latest")
			for _, v := range versions {
				words = append(words, subject+"="+v.String())
			}
		}
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	slices.Sort(words)
	if words = slices.Compact(words); len(words) == 1 && strings.HasSuffix(words[0], "=") {
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// knownVersions returns what releases and versions list, by the NAME that bump takes.
func knownVersions(cluster format.Cluster) map[string][]format.Version {
	var releases []format.Version
	for _, r := range cluster.Kubernetes.Releases {
		releases = append(releases, r.Version)
	}
	known := map[string][]format.Version{"kubernetes": releases}
	for _, p := range cluster.Pools {
		if p.Name != format.Unassigned {
			known[string(p.Subject())] = releases
		}
	}
	for _, c := range cluster.Components {
		known[c.Name] = slices.Collect(maps.Keys(c.Versions))
	}
	return known
}
