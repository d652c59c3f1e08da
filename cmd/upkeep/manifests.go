package main

import (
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
	"github.com/upkeep-sh/upkeep/render"
)

func (a *app) manifestsCommand() *cobra.Command {
	var (
		in      install.Install
		cronJob bool
	)
	cmd := &cobra.Command{
		Use:   "manifests [CLUSTER...]",
		Short: "Print what installs upkeep in a cluster",
		Long: `Print the objects that run upkeep in a cluster, with the flags that are given here.

Given one cluster, it is an agent: that cluster's cluster-admin, whose file must
say context: in-cluster. Given -l or --kubeconfig, it is a hub, which reaches
clusters through a kubeconfig and has no rights where it runs.

A flag that names a file becomes a key of a Secret, which is yours to create.
No file is read, and no credential is printed.`,
		Example: `  upkeep manifests prod-eu --image registry.example.com/upkeep:1 --repo https://git.example.com/platform/fleet.git --git-token-file token | kubectl apply -f -
  upkeep manifests -l region=eu --kubeconfig eu.kubeconfig --replicas 2 --image registry.example.com/upkeep:1 --repo https://git.example.com/platform/fleet.git`,
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, clusters []string) error {
			flags := cmd.Flags()
			in.Hub = a.options.Selector != "" || a.options.Kubeconfig != ""
			var scheduleErr error
			if cronJob {
				in.CronJob, scheduleErr = cronTimes(flags.Lookup("schedule"))
			} else {
				_, scheduleErr = reconcile.ParseSchedule(flags.Lookup("schedule").Value.String())
			}
			if err := errors.Join(checkInstall(in), a.checkScope(in.Hub, clusters), checkRemote(flags), checkKind(flags, cronJob), scheduleErr); err != nil {
				return err
			}
			var sources []string
			in.Args, in.Keys, sources = a.carry(flags, in)
			in.Args = append(in.Args, clusters...)

			objects, err := in.Objects()
			switch {
			case err != nil:
			case a.output == "json":
				err = print.ObjectsJSON(a.stdout, objects)
			default:
				err = render.Write(a.stdout, objects)
			}
			if err != nil {
				return err
			}
			if in.Hub {
				fmt.Fprintln(a.stderr, "This is a hub: each of its clusters needs a context in its kubeconfig.")
			} else {
				fmt.Fprintf(a.stderr, "The agent needs context: in-cluster in the file of %s.\n", clusters[0])
			}
			if len(sources) > 0 {
				fmt.Fprintf(a.stderr, "The pod starts once it has its Secret:\n  kubectl -n %s create secret generic %s %s\n", state.Namespace, in.Name, strings.Join(sources, " "))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&in.Image, "image", "", "upkeep's `image`, as built from the Dockerfile (required)")
	flags.StringVar(&in.Name, "name", "upkeep", "the `name` of the objects and of the Secret; each hub in a cluster needs its own")
	flags.Int32Var(&in.Replicas, "replicas", 1, "how many `pods`; the others stand by while one holds a cluster's Lease")
	flags.BoolVar(&cronJob, "cronjob", false, "a CronJob of upkeep reconcile, by default every five minutes, in place of a Deployment of upkeep run")
	for _, loop := range []*cobra.Command{a.runCommand(), a.reconcileCommand()} {
		loop.Flags().VisitAll(func(flag *pflag.Flag) {
			if flags.Lookup(flag.Name) == nil && (slices.Contains(textFlags, flag.Name) || slices.Contains(fileFlags, flag.Name)) {
				flags.AddFlag(flag)
			}
		})
	}
	return cmd
}

// A flag reaches the pod only if it is listed here, so that none with a credential does by oversight.
var (
	// textFlags are passed on as they are.
	textFlags = []string{
		"repo", "branch", "path", "selector", "schedule", "timeout", "max-staleness", "log-format", "notify-on",
		"allow-command", "allow-remote-bases", "enable-helm", "image-check",
		"git-username", "allow-http-credentials", "github-app-id", "github-app-installation",
	}
	// fileFlags each become the key of that name in the Secret.
	fileFlags = []string{
		"kubeconfig", "ssh-key-file", "known-hosts-file", "git-token-file", "git-ca-file", "github-app-key-file",
		"trusted-keys", "signing-key-file", "age-key-file", "webhook-secret-file", "slack-url-file", "notify-url-file",
	}
	// variables hold what the files of these flags would.
	variables = map[string]string{"git-token-file": "UPKEEP_GIT_TOKEN", "slack-url-file": "UPKEEP_SLACK_URL", "notify-url-file": "UPKEEP_NOTIFY_URL"}
)

// given also finds a flag that the environment has set.
func given(flag *pflag.Flag) bool {
	return flag != nil && (flag.Changed && flag.Value.String() != "" || flag.Value.String() != flag.DefValue)
}

// carry returns the pod's flags, the keys of its Secret, and kubectl's arguments to fill those.
func (a *app) carry(flags *pflag.FlagSet, in install.Install) (args, keys, sources []string) {
	for _, name := range textFlags {
		flag := flags.Lookup(name)
		if !given(flag) || name == "schedule" && in.CronJob != nil {
			continue
		}
		values := []string{flag.Value.String()}
		if repeated, ok := flag.Value.(pflag.SliceValue); ok {
			values = repeated.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+name+"="+strings.TrimSpace(value))
		}
	}
	for _, name := range fileFlags {
		switch flag := flags.Lookup(name); {
		case given(flag):
			sources = append(sources, "--from-file="+name+"="+quotedFile(flag.Value.String()))
		case name == "kubeconfig" && in.Hub:
			sources = append(sources, "--from-file=kubeconfig=FILE")
		case name == "git-token-file" && (slices.Contains(keys, "ssh-key-file") || given(flags.Lookup("github-app-id"))):
			continue // The environment's token is not the one in use.
		case variables[name] != "" && a.getenv(variables[name]) != "":
			sources = append(sources, "--from-literal="+name+`="$`+variables[name]+`"`)
		default:
			continue
		}
		args, keys = append(args, "--"+name+"="+install.SecretFolder+"/"+name), append(keys, name)
	}
	return args, keys, sources
}

// quotedFile shows no name that is not a file's: it may be the secret, given by mistake.
func quotedFile(name string) string {
	if info, err := os.Stat(name); err != nil || info.IsDir() {
		return "FILE"
	}
	return shellLine([]string{name})
}
