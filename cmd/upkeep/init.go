package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
)

func (a *app) initCommand() *cobra.Command {
	var kubeContext string
	cmd := &cobra.Command{
		Use:   "init [NAME]",
		Short: "Write a repository, or one more cluster file, from a running cluster",
		Long: `Read a cluster's Kubernetes version, node pools and known add-ons, and write files that
ask for just that. NAME is what the repository is to call the cluster (default: made
from the context's name). A new repository also gets a GitHub workflow for pull
requests.

It changes nothing in the cluster and replaces no file. The add-ons are only observed,
so Flux, Argo CD, Helm or your cloud go on running them.`,
		Example: `  upkeep init                       # the current context, into this folder
  upkeep init prod-eu --context gke_shop_europe-west1_prod --repo fleet`,
		Args: takes(0, 1, "at most one name"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			done, err := reconcile.Init(cmd.Context(), a.options, strings.Join(args, ""), kubeContext)
			if err != nil {
				return err
			}
			if a.output == asJSON {
				return print.InitJSON(a.stdout, done, a.afterInit(done))
			}
			print.Init(a.stdout, done, a.afterInit(done))
			return nil
		},
	}
	cmd.Flags().StringVar(&kubeContext, "context", "", "the kubeconfig `context` to read (default: the current one)")
	a.outputFlag(cmd, asJSON)
	a.sharedFlags(cmd, "selector")
	return cmd
}

// afterInit returns the commands that lead from the new files to the first reconcile.
func (a *app) afterInit(done reconcile.Initialized) (commands []string) {
	add := func(words ...string) { commands = append(commands, print.ShellLine(words...)) }
	here, _ := os.Getwd()
	if here, _ = filepath.EvalSymlinks(here); here != done.Top {
		add("cd", done.Top)
	}
	if !done.InGit {
		add("git", "init", "-b", "main")
	}
	add(append([]string{"git", "add"}, done.Files...)...)
	add("git", "commit", "-m", "Add cluster "+done.Status.Cluster)
	if done.HasOrigin {
		add("git", "push")
	}
	words := []string{"upkeep", "reconcile", done.Status.Cluster}
	if done.Root != "." {
		words = append(words, "--path", done.Root)
	}
	if a.options.Kubeconfig != "" {
		file, _ := filepath.Abs(a.options.Kubeconfig)
		words = append(words, "--kubeconfig", file)
	}
	add(words...)
	return commands
}
