package main

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source"
)

func TestEachFlagOfTheLoopSetsItsOption(t *testing.T) {
	const line = `--repo r --branch b --path p -l a=b --kubeconfig k --image-check=false --state-dir s
		--ssh-key-file ssh --known-hosts-file hosts --git-token-file token --git-username me --git-ca-file ca --allow-http-credentials
		--github-app-id 1 --github-app-key-file pem --github-app-installation 2 --trusted-keys theirs --signing-key-file ours
		--enable-helm --allow-remote-bases --allow-command aws --allow-command az --age-key-file age --max-staleness 1h`
	want := reconcile.Options{
		Source: source.Options{
			Location: "r", Branch: "b", Path: "p", StateDir: "s", Trust: source.Trust{TrustedKeys: "theirs", SigningKey: "ours"},
			Access: source.Access{
				SSHKeyFile: "ssh", KnownHostsFile: "hosts", Token: "hush", TokenFile: "token", Username: "me", CAFile: "ca", AllowHTTPCredentials: true,
				GitHubAppID: "1", GitHubAppKeyFile: "pem", GitHubAppInstallation: "2",
			},
		},
		Selector: "a=b", Kubeconfig: "k", EnableHelm: true, AllowRemoteBases: true, AllowedCommands: []string{"aws", "az"}, AgeKeyFile: "age", MaxStaleness: time.Hour,
	}
	for _, name := range []string{"reconcile", "run"} {
		a := &app{stdout: io.Discard, stderr: io.Discard, env: map[string]string{"UPKEEP_GIT_TOKEN": "hush"}}
		cmd, _, _ := newRoot(a).Find([]string{name})
		if err := errors.Join(cmd.ParseFlags(strings.Fields(line)), a.configure(cmd)); err != nil || !reflect.DeepEqual(a.options, want) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", name, err, a.options, want)
		}
	}
}
