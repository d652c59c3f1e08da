package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/install"
	"github.com/upkeep-sh/upkeep/source"
)

// sharedFlags are taken by every command that works on a fleet, so that a script
// can give them all the same ones. Any other flag is only on the commands that use it.
func (a *app) sharedFlags(cmd *cobra.Command, except ...string) {
	o := &a.options
	flags := newFlags()
	flags.StringVar(&o.Source.Location, "repo", ".", "the repository: a `path` or a URL")
	flags.StringVar(&o.Source.Branch, "branch", "", "the `branch` that says what clusters should run (default: the remote's HEAD)")
	flags.StringVar(&o.Source.Path, "path", "", "the `folder` in the repository that holds clusters/ (default: the top)")
	flags.StringVarP(&o.Selector, "selector", "l", "", "only the clusters whose files have these `labels`, such as region=eu")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "the kubeconfig `file`, where a cluster is asked (default: $KUBECONFIG, then ~/.kube/config)")
	flags.BoolVar(&o.ImageCheck, "image-check", true, "with =false, never ask registries whether images exist")
	flags.StringVar(&o.Source.StateDir, "state-dir", "", "a `folder` for caches, safe to delete (default: upkeep in your cache folder)")
	addFlags(cmd, sharedSection, flags, except...)

	access := &o.Source.Access
	flags = newFlags()
	flags.StringVar(&access.SSHKeyFile, "ssh-key-file", "", "a `file` with an SSH private key (default: ssh-agent, then the keys in ~/.ssh)")
	flags.StringVar(&access.KnownHostsFile, "known-hosts-file", "", "a `file` with the SSH server's key (default: ~/.ssh/known_hosts and the system's)")
	flags.StringVar(&access.TokenFile, "git-token-file", "", "a `file` with a token or password for HTTPS (default: the token in $"+gitTokenVariable+")")
	flags.StringVar(&access.Username, "git-username", "", "the user `name` that goes with the token (default: x-access-token)")
	flags.StringVar(&access.CAFile, "git-ca-file", "", "a PEM `file` of more certificate authorities to trust")
	flags.BoolVar(&access.AllowHTTPCredentials, "allow-http-credentials", false, "send credentials unencrypted to an http:// URL")
	flags.StringVar(&access.GitHubAppID, "github-app-id", "", "the `ID` or client ID of a GitHub App to act as")
	flags.StringVar(&access.GitHubAppKeyFile, "github-app-key-file", "", "a `file` with that app's private key")
	flags.StringVar(&access.GitHubAppInstallation, "github-app-installation", "", "the `ID` of that app's installation (default: the repository's)")
	addFlags(cmd, gitSection, flags)
}

var (
	sshFlags  = []string{"ssh-key-file", "known-hosts-file"}
	httpFlags = []string{"git-token-file", "git-username", "git-ca-file", "allow-http-credentials", "github-app-id", "github-app-key-file", "github-app-installation"}
)

// renderFlags are for the commands that build manifests.
func (a *app) renderFlags(cmd *cobra.Command) {
	flags := newFlags()
	flags.BoolVar(&a.options.EnableHelm, "enable-helm", false, "let kustomizations use helmCharts")
	flags.BoolVar(&a.options.AllowRemoteBases, "allow-remote-bases", false, "let kustomizations fetch URLs")
	addFlags(cmd, permissionSection, flags)
}

// planFlags are for the commands that work out steps.
func (a *app) planFlags(cmd *cobra.Command) {
	flags := newFlags()
	flags.StringArrayVar(&a.options.AllowedCommands, "allow-command", nil, "allow drivers the commands that begin with these `words`, such as 'aws eks'; may be repeated")
	addFlags(cmd, permissionSection, flags)
	a.renderFlags(cmd)
}

// trustFlag is for the commands that can work from commits.
func (a *app) trustFlag(cmd *cobra.Command) {
	flags := newFlags()
	flags.StringVar(&a.options.Source.Trust.TrustedKeys, "trusted-keys", "", "believe only commits that are signed with the SSH or OpenPGP public keys in this `file` or folder")
	addFlags(cmd, gitSection, flags)
}

// loopFlags are for reconcile and run, and for manifests, which passes them on.
func (a *app) loopFlags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&a.options.MaxStaleness, "max-staleness", 5*time.Minute, "start nothing new once Git has been away this long")
	cmd.Flags().StringVar(&a.options.AgeKeyFile, "age-key-file", "", "a `file` of age keys that decrypt SOPS files (default: $SOPS_AGE_KEY_FILE, or $SOPS_AGE_KEY)")
	a.planFlags(cmd)
	a.trustFlag(cmd)
	flags := newFlags()
	flags.StringVar(&a.options.Source.Trust.SigningKey, "signing-key-file", "", "sign status commits with the SSH or OpenPGP private key in this `file`")
	addFlags(cmd, gitSection, flags)
}

// The formats of -o.
const (
	asText     = "text"
	asJSON     = "json"
	asMarkdown = "markdown"
)

const formatsKey = "formats"

// outputFlag adds -o, for text and these formats.
func (a *app) outputFlag(cmd *cobra.Command, formats ...string) {
	formats = append([]string{asText}, formats...)
	cmd.Flags().StringVarP(&a.output, "output", "o", asText, "the `format` of the result: "+either(formats))
	flag := cmd.Flags().Lookup("output")
	flag.Hidden, flag.Annotations = len(formats) == 1, map[string][]string{formatsKey: formats}
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func (a *app) checkOutput(cmd *cobra.Command) error {
	switch flag := cmd.Flags().Lookup("output"); {
	case flag == nil || slices.Contains(flag.Annotations[formatsKey], a.output):
	case !flag.Changed && (a.output == asJSON || a.output == asMarkdown):
		a.output = asText // The variable is meant for the job's other commands.
	case flag.Hidden:
		return fmt.Errorf("%s prints no result for -o to format; for a log in JSON, use --log-format json", cmd.Name())
	default:
		return fmt.Errorf("%s has no output format %q; use %s", cmd.Name(), a.output, either(flag.Annotations[formatsKey]))
	}
	return nil
}

func checkDurations(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if length, _ := cmd.Flags().GetDuration(flag.Name); length < 0 {
			err = fmt.Errorf("--%s cannot be negative", flag.Name)
		}
	})
	return err
}

func (a *app) checkAllowed() error {
	if slices.ContainsFunc(a.options.AllowedCommands, func(words string) bool { return strings.TrimSpace(words) == "" }) {
		return errors.New("--allow-command is empty, and allows nothing; give a command's first words, or leave it out")
	}
	return nil
}

func (a *app) checkGitFlags(cmd *cobra.Command) error {
	o := a.options.Source
	switch {
	case cmd.Flags().Changed("trusted-keys") && o.Trust.TrustedKeys == "":
		// An unset variable in a script must not turn the check off.
		return errors.New("--trusted-keys is empty; name a file or a folder of keys, or leave it out")
	case install.IsHTTP(o.Location):
		return refuse(cmd, "with an HTTP URL; give --repo the SSH address", sshFlags...)
	case install.IsSSH(o.Location):
		return refuse(cmd, "with an SSH address; give --repo the https:// URL", httpFlags...)
	}
	return nil
}

// checkTrust is for the commands that read a working tree if they are given one.
func (a *app) checkTrust(cmd *cobra.Command, _ []string) error {
	err := refuse(cmd, "on a working tree, which has no signature; add --branch to verify that branch's commits", "trusted-keys")
	if err == nil {
		return nil
	}
	if tree, _ := source.OpenWorkingTree(a.options.Source); tree == nil {
		return nil
	}
	return err
}

// refuse returns an error if one of the flags was typed. The words go on from "has no effect".
func refuse(cmd *cobra.Command, words string, flags ...string) error {
	if i := slices.IndexFunc(flags, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s has no effect %s, or leave it out", flags[i], words)
	}
	return nil
}

// either joins words as "a, b or c".
func either(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}
