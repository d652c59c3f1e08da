package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// errTrouble is exit code 1: the command did its work, and has shown a cluster
// that needs a person. Any other error is exit code 2.
var errTrouble = errors.New("a cluster needs attention")

var (
	formats = []string{"text", "json", "markdown"}
	// withMarkdown are the commands that can print it.
	withMarkdown = []string{"check", "plan", "bump", "status"}
)

// An app is one invocation: its shared flags, and where it prints.
type app struct {
	options        reconcile.Options
	output         string
	diff           bool
	stdout, stderr io.Writer
	getenv         func(string) string
}

// execute runs a command line, and returns its exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	root := newRoot(a)
	root.SetArgs(args)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errTrouble):
		return 1
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		print.Error(a.stderr, errors.New("interrupted"))
		return 2
	default:
		print.Error(a.stderr, err)
		return 2
	}
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "upkeep",
		Short: "Upgrade Kubernetes clusters by pull request",
		Long: `upkeep pulls the versions that each cluster should run from Git, applies them in a
safe order, and commits what it then observes. git log is the audit trail.

Every flag can be set in the environment: --state-dir as UPKEEP_STATE_DIR.

Exit codes: 0, all is well or under way; 1, a cluster needs attention or its
status could not be pushed; 2, nothing could be done.`,
		Example: `  upkeep demo         # the whole story on a local sandbox
  upkeep plan         # what would happen, without cluster credentials
  upkeep check        # the gate for pull requests
  upkeep reconcile    # make it happen`,
		Args: knownCommand, RunE: showHelp,
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.settle(cmd) },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.options.Source.Location, "repo", ".", "the repository: a path or a `URL`")
	flags.StringVar(&a.options.Source.Branch, "branch", "", "the `branch` (default: the remote's HEAD)")
	flags.StringVar(&a.options.Source.Path, "path", "", "the fleet's `folder` in the repository")
	flags.StringVar(&a.options.Source.StateDir, "state-dir", "", "a `folder` for caches, safe to delete (default: upkeep in your cache folder)")
	flags.StringVar(&a.options.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, then ~/.kube/config)")
	flags.StringVarP(&a.options.Selector, "selector", "l", "", "only clusters with these `labels`, such as region=eu")
	flags.StringVarP(&a.output, "output", "o", "text", "the `format` of results: text, json or markdown")
	flags.BoolVar(&a.options.AllowRemoteBases, "allow-remote-bases", false, "let kustomizations fetch URLs")
	flags.BoolVar(&a.options.ImageCheck, "image-check", true, "ask registries whether images exist")
	flags.BoolVar(&a.options.EnableHelm, "enable-helm", false, "let kustomizations use helmCharts")
	flags.StringVar(&a.options.AgeKeyFile, "age-key-file", "", "a `file` of age keys that decrypt SOPS files (default: $SOPS_AGE_KEY_FILE, or $SOPS_AGE_KEY)")
	a.accessFlags(flags)
	a.trustFlags(flags)
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	for _, name := range []string{"branch", "selector"} {
		_ = root.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	root.AddCommand(a.reconcileCommand(), a.runCommand(), a.checkCommand(), a.planCommand(), a.renderCommand(), a.statusCommand(),
		a.bumpCommand(), a.initCommand(), a.logCommand(), a.pauseCommand(), a.resumeCommand(),
		a.retryCommand(), a.manifestsCommand(), a.demoCommand(), a.versionCommand())
	root.SetOut(a.stdout) // The completion command takes its writer when it is made.
	root.SetErr(a.stderr)
	addBuiltIns(root)
	return root
}

// settle fills in the flags that were not given, and checks the shared ones.
func (a *app) settle(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		name := "UPKEEP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := a.getenv(name); value != "" && !flag.Changed && flag.Name != "help" {
			if flag.Value.Set(value) != nil {
				err = fmt.Errorf("%s is %q, which --%s does not take; see %s --help", name, value, flag.Name, cmd.CommandPath())
			}
		}
		if length, _ := cmd.Flags().GetDuration(flag.Name); length < 0 {
			err = fmt.Errorf("--%s cannot be negative", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	if !slices.Contains(formats, a.output) {
		return fmt.Errorf("there is no output format %q; use text, json or markdown", a.output)
	}
	if a.output == "markdown" && !slices.Contains(withMarkdown, cmd.Name()) {
		if cmd.Flags().Changed("output") {
			return fmt.Errorf("%s has no Markdown; -o markdown is for %s", cmd.Name(), format.List(withMarkdown))
		}
		a.output = "text" // UPKEEP_OUTPUT may be set for a whole job.
	}
	a.options.Source.Access.Token = a.getenv("UPKEEP_GIT_TOKEN")
	if cache, err := os.UserCacheDir(); err == nil && a.options.Source.StateDir == "" {
		a.options.Source.StateDir = filepath.Join(cache, "upkeep")
	}
	return nil
}

// on returns the options for the named clusters.
func (a *app) on(clusters []string) reconcile.Options {
	options := a.options
	options.Clusters = clusters
	return options
}

func troubled(statuses []format.Status) error {
	if slices.ContainsFunc(statuses, func(s format.Status) bool { return s.Phase.Troubled() }) {
		return errTrouble
	}
	return nil
}

// completeClusters offers the clusters that are not on the command line yet.
func (a *app) completeClusters(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if snapshot := a.forCompletion(cmd); snapshot != nil {
		names, _ = snapshot.Clusters()
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), cobra.ShellCompDirectiveNoFileComp
}

// forCompletion returns the repository's files, or nil: a shell has no place for an error.
func (a *app) forCompletion(cmd *cobra.Command) *source.Snapshot {
	_ = a.settle(cmd)
	snapshot, _ := source.Read(cmd.Context(), a.options.Source)
	return snapshot
}
