package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/install"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
)

func (a *app) manifestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manifests [CLUSTER...]",
		Short: "Print what installs upkeep in a cluster",
		Long: `Print the objects that run upkeep in a cluster. It needs --image and --repo. The pod
gets the flags of upkeep run that are given here, or set in the environment.

Given one cluster, it is an agent: that cluster's cluster-admin, whose file must
say context: in-cluster. Given -l or --kubeconfig, it is a hub, which reaches
clusters through a kubeconfig and has no rights where it runs.

A flag that names a file becomes a key of a Secret, which is yours to create.
No file is read, and no credential is printed.`,
		Example: `  upkeep manifests prod-eu --image registry.example.com/upkeep:1 --repo https://git.example.com/platform/fleet.git --git-token-file token | kubectl apply -f -
  upkeep manifests -l region=eu --kubeconfig eu.kubeconfig --replicas 2 --image registry.example.com/upkeep:1 --repo https://git.example.com/platform/fleet.git`,
		ValidArgsFunction: a.completeClusters,
	}
	var in install.Install
	flags := cmd.Flags()
	flags.StringVar(&in.Image, "image", "", "upkeep's `image`, as built from the Dockerfile (required)")
	flags.StringVar(&in.Name, "name", "upkeep", "the `name` of the objects and of the Secret; each hub in a cluster needs its own")
	flags.Int32Var(&in.Replicas, "replicas", 1, "how many `pods`; while one works on a cluster, the others stand by")
	cronJob := flags.Bool("cronjob", false, "a CronJob of upkeep reconcile, in place of a Deployment of upkeep run")
	a.outputFlag(cmd, asJSON)
	a.sharedFlags(cmd, "state-dir")
	schedule := flags.String("schedule", "", "when to pull: a `cron` expression, or @every and a duration (default: every minute; for a CronJob, every five)")
	flags.Duration("timeout", 0, "stop a CronJob's pass after this long (default: no limit)")
	flags.String("webhook-secret-file", "", "pull at once on a POST to /webhook that is signed with the secret in this `file`")
	a.loopFlags(cmd)
	reports := newReportFlags(cmd, nil)

	cmd.RunE = func(cmd *cobra.Command, clusters []string) error {
		in.Repo, in.Selector, in.Clusters = a.options.Source.Location, a.options.Selector, clusters
		in.Hub = a.options.Selector != "" || a.options.Kubeconfig != ""
		own, kindErr := chooseKind(cmd, &in, *cronJob, *schedule)
		sources := a.passOn(flags, own, &in)
		_, reportErr := reports.destinations(cmd, a.env)
		if err := errors.Join(in.Check(), kindErr, reportErr); err != nil {
			return err
		}
		return a.showInstall(in, sources)
	}
	return cmd
}

// chooseKind makes the install a CronJob or a Deployment, and returns the flags that its pod is not to get.
func chooseKind(cmd *cobra.Command, in *install.Install, cronJob bool, schedule string) (own []string, err error) {
	own = []string{"image", "name", "replicas", "cronjob", "output", "help"}
	if cronJob {
		in.CronJob, err = install.ParseTimes(cmp.Or(schedule, "*/5 * * * *"))
		err = errors.Join(refuse(cmd, "on a CronJob; drop --cronjob", "replicas", "webhook-secret-file"), err)
		return append(own, "schedule", "webhook-secret-file"), err
	}
	if schedule != "" {
		_, err = reconcile.ParseSchedule(schedule)
	}
	return append(own, "timeout"), errors.Join(refuse(cmd, "on a Deployment; add --cronjob", "timeout"), err)
}

// passOn gives the pod the flags that are set, and its Secret a key for each file.
// It returns kubectl's arguments to fill those keys.
func (a *app) passOn(flags *pflag.FlagSet, own []string, in *install.Install) (sources []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(own, flag.Name) {
			return
		}
		if !namesFile(flag.Name) {
			for _, value := range valuesOf(flag) {
				in.Flags = append(in.Flags, "--"+flag.Name+"="+strings.TrimSpace(value))
			}
		} else if source := a.sourceOf(flag, in.Hub); source != "" {
			in.Keys, sources = append(in.Keys, flag.Name), append(sources, source)
		}
	})
	for _, key := range in.Keys {
		in.Flags = append(in.Flags, "--"+key+"="+install.SecretFolder+"/"+key)
	}
	return sources
}

func namesFile(flag string) bool {
	return strings.HasSuffix(flag, "-file") || flag == "kubeconfig" || flag == "trusted-keys"
}

// valuesOf returns nothing for a flag that neither the command line nor the environment has set.
func valuesOf(flag *pflag.Flag) []string {
	if repeated, ok := flag.Value.(pflag.SliceValue); ok {
		return repeated.GetSlice()
	}
	if value := flag.Value.String(); value != "" && (flag.Changed || value != flag.DefValue) {
		return []string{value}
	}
	return nil
}

// sourceOf returns kubectl's argument for a flag's file, or "" if the pod needs none.
func (a *app) sourceOf(flag *pflag.Flag, hub bool) string {
	file, variable, access := flag.Value.String(), secretVariables[flag.Name], a.options.Source.Access
	switch {
	case file != "" || flag.Name == "kubeconfig" && hub:
		// A name that is no file's is not shown: it may be the secret, given by mistake.
		if info, err := os.Stat(file); err != nil || info.IsDir() {
			file = "FILE"
		}
		return "--from-file=" + flag.Name + "=" + print.ShellLine(file)
	case variable == gitTokenVariable && access.SSHKeyFile+access.GitHubAppID != "":
		return "" // The environment's token is not the one in use.
	case variable != "" && a.env[variable] != "":
		return "--from-literal=" + flag.Name + `="$` + variable + `"`
	}
	return ""
}

func (a *app) showInstall(in install.Install, sources []string) error {
	objects, err := in.Objects()
	if err == nil {
		err = a.showObjects(objects)
	}
	if err != nil {
		return err
	}
	if in.Hub {
		fmt.Fprintln(a.stderr, "This is a hub: each of its clusters needs a context in its kubeconfig.")
	} else {
		fmt.Fprintf(a.stderr, "The agent needs context: in-cluster in the file of %s.\n", in.Clusters[0])
	}
	if len(sources) > 0 {
		fmt.Fprintf(a.stderr, "The pod starts once it has its Secret:\n  kubectl -n %s create secret generic %s %s\n", state.Namespace, in.Name, strings.Join(sources, " "))
	}
	return nil
}
