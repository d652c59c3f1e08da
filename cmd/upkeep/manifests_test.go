package main

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// A flag that manifests took and dropped would leave a pod without, say, its signature check.
func TestManifestsPassesOnEveryFlagOfTheLoop(t *testing.T) {
	values := map[string]string{
		"repo": "https://git.example.com/fleet.git", "selector": "a=b", "schedule": "@daily", "timeout": "1h0m0s", "max-staleness": "1h0m0s",
		"log-format": "json", "notify-on": "all", "image-check": "false", "enable-helm": "true", "allow-remote-bases": "true", "allow-http-credentials": "true",
	}
	for name, kind := range map[string]string{"run": "--cronjob=false", "reconcile": "--cronjob"} {
		loop, _, _ := newRoot(&app{stdout: io.Discard, stderr: io.Discard}).Find([]string{name})
		env, want := map[string]string{}, []string{}
		loop.Flags().VisitAll(func(flag *pflag.Flag) {
			if slices.Contains([]string{"listen", "output", "state-dir"}, flag.Name) { // The pod has its own.
				return
			}
			value := cmp.Or(values[flag.Name], "hush")
			env[variableOf(flag)] = value
			if what, _ := pflag.UnquoteUsage(flag); what == "file" {
				value = "/etc/upkeep/" + flag.Name
			}
			want = append(want, "- --"+flag.Name+"="+value+"\n")
		})
		var out strings.Builder
		(&app{stdout: &out, stderr: &out, env: env}).execute(t.Context(), []string{"manifests", kind, "--image", "upkeep:1"})
		if missing := slices.DeleteFunc(want, func(line string) bool { return strings.Contains(out.String(), line) }); len(missing) > 0 {
			t.Errorf("the pod of %s lacks %q:\n%s", name, missing, &out)
		}
	}
}

func TestManifestsShowsNoCredentialOfAURL(t *testing.T) {
	for _, repo := range []string{
		"https://me:hunter2@git.example.com/fleet.git", "HTTPS://hunter2@git.example.com/fleet.git", " https://me:hunter2@git.example.com/fleet.git\n",
		"https://me:a/hunter2@git.example.com/fleet.git", "https://git.example.com/fleet.git?token=hunter2", "https:/me:hunter2@git.example.com/fleet.git",
		"ssh://me:hunter2@git.example.com/fleet.git", "me:hunter2@git.example.com/fleet.git", "me:hunter2@git.example.com:fleet.git",
	} {
		var out strings.Builder
		a := &app{stdout: &out, stderr: &out}
		exit := a.execute(t.Context(), []string{"manifests", "prod", "--image", "upkeep:1", "--ssh-key-file", "id", "--known-hosts-file", "hosts", "--repo", repo})
		if exit != 2 || strings.Contains(out.String(), "hunter2") || !strings.Contains(out.String(), "credential") {
			t.Errorf("--repo %q exits with %d, and prints:\n%s", repo, exit, &out)
		}
	}
}
