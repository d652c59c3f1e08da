package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// addFlagCompletions keeps the shell from offering files for a flag that takes none.
// A flag that has its own completion keeps it.
func addFlagCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if c, ok := flag.Value.(*choice); ok {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, c.complete)
			} else if what, _ := pflag.UnquoteUsage(flag); !slices.Contains([]string{"file", "folder", "path"}, what) {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.NoFileCompletions)
			}
		})
	}
}

// forCompletion returns the repository's files, or nil: a shell has no place for an error.
func (a *app) forCompletion(cmd *cobra.Command) *source.Snapshot {
	_ = a.configure(cmd)
	snapshot, _ := source.Read(cmd.Context(), a.options.Source)
	return snapshot
}

// completeClusters offers the clusters that are not on the command line yet.
func (a *app) completeClusters(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if snapshot := a.forCompletion(cmd); snapshot != nil {
		names, _ = snapshot.Clusters()
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeOneCluster(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeClusters(cmd, args, typed)
}

// completeRender offers a cluster, then its components.
func (a *app) completeRender(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) != 1 {
		return a.completeOneCluster(cmd, args, typed)
	}
	if snapshot := a.forCompletion(cmd); snapshot != nil {
		cluster, _ := snapshot.Cluster(args[0])
		for _, c := range cluster.Components {
			names = append(names, c.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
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
