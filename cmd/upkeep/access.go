package main

import "github.com/spf13/pflag"

// accessFlags says how to reach a Git server. No flag takes a secret itself,
// since anyone on the machine can read a command line: settle takes a token
// from the environment.
func (a *app) accessFlags(flags *pflag.FlagSet) {
	access := &a.options.Source.Access
	flags.StringVar(&access.SSHKeyFile, "ssh-key-file", "", "the `file` of an SSH private key (default: ssh-agent, then the keys in ~/.ssh)")
	flags.StringVar(&access.KnownHostsFile, "known-hosts-file", "", "a `file` with the SSH server's key (default: ~/.ssh/known_hosts and the system's)")
	flags.StringVar(&access.TokenFile, "git-token-file", "", "a `file` with a token or password for HTTPS (default: the token in $UPKEEP_GIT_TOKEN)")
	flags.StringVar(&access.Username, "git-username", "", "the user `name` that goes with the token (default: x-access-token)")
	flags.StringVar(&access.CAFile, "git-ca-file", "", "a PEM `file` of more certificate authorities to trust for Git")
	flags.BoolVar(&access.AllowHTTPCredentials, "allow-http-credentials", false, "send Git credentials unencrypted to an http:// URL")
	flags.StringVar(&access.GitHubAppID, "github-app-id", "", "the `ID` or client ID of a GitHub App to act as")
	flags.StringVar(&access.GitHubAppKeyFile, "github-app-key-file", "", "the `file` of that app's private key")
	flags.StringVar(&access.GitHubAppInstallation, "github-app-installation", "", "the `ID` of that app's installation (default: the repository's)")
}
