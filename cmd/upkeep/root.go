package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

// errTrouble is exit code 1: the command did its work, and has shown a cluster
// that needs a person. Any other error is exit code 2.
var errTrouble = errors.New("a cluster needs attention")

// An app is one invocation: where it prints, its environment, and what its shared flags say.
type app struct {
	stdout, stderr io.Writer
	env            map[string]string

	options reconcile.Options
	output  string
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
		Long: `A Git repository says which versions of Kubernetes and of its components each cluster
should run. upkeep applies them in a safe order, and commits what it then observes.

Every flag can be set in the environment: --state-dir as UPKEEP_STATE_DIR.

Exit codes: 0, all is well or under way; 1, a cluster needs attention or its
status could not be pushed; 2, nothing could be done.`,
		Example: `  upkeep demo         # see it work, on a local sandbox
  upkeep init         # describe your cluster in files
  upkeep plan         # what would happen; it changes nothing
  upkeep reconcile    # make it happen`,
		Args: knownCommand, RunE: showHelp,
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.HasParent() {
				return nil
			}
			a.warnOfMistypedVariables(cmd.Root())
			return a.configure(cmd)
		},
	}
	root.SetOut(a.stdout) // The completion command takes its writer when it is made.
	root.SetErr(a.stderr)
	addCommands(root, "Get started", a.demoCommand(), a.initCommand(), a.manifestsCommand())
	addCommands(root, "Prepare a pull request", a.bumpCommand(), a.checkCommand(), a.planCommand(), a.renderCommand())
	addCommands(root, "Change clusters", a.reconcileCommand(), a.runCommand())
	addCommands(root, "See what happened", a.logCommand(), a.statusCommand())
	addCommands(root, "Step in, without a pull request", a.pauseCommand(), a.resumeCommand(), a.retryCommand())
	root.AddCommand(a.versionCommand())
	addHelp(root)
	addFlagCompletions(root)
	return root
}

// configure completes the options from the environment, and checks the shared flags.
func (a *app) configure(cmd *cobra.Command) error {
	if err := a.setFromEnvironment(cmd); err != nil {
		return err
	}
	a.options.Source.Access.Token = a.env[gitTokenVariable]
	if cache, err := os.UserCacheDir(); err == nil && a.options.Source.StateDir == "" {
		a.options.Source.StateDir = filepath.Join(cache, "upkeep")
	}
	return errors.Join(a.checkOutput(cmd), checkDurations(cmd), a.checkAllowed(), a.checkGitFlags(cmd))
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
