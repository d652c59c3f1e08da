package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// A flag that manifests took and dropped would leave a pod without, say, its signature check.
func TestManifestsKnowsEveryFlagOfTheLoop(t *testing.T) {
	known := slices.Concat(textFlags, fileFlags, []string{"listen", "output", "state-dir"}) // The pod has its own of these.
	for _, name := range []string{"run", "reconcile"} {
		cmd, _, _ := newRoot(&app{stdout: io.Discard, stderr: io.Discard}).Find([]string{name})
		for _, flags := range []*pflag.FlagSet{cmd.InheritedFlags(), cmd.LocalFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) {
				if !slices.Contains(known, flag.Name) {
					t.Errorf("%s has --%s; add it to textFlags or fileFlags", name, flag.Name)
				}
			})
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
		a := &app{stdout: &out, stderr: &out, getenv: func(string) string { return "" }}
		exit := a.execute(t.Context(), []string{"manifests", "prod", "--image", "upkeep:1", "--ssh-key-file", "id", "--known-hosts-file", "hosts", "--repo", repo})
		if exit != 2 || strings.Contains(out.String(), "hunter2") || !strings.Contains(out.String(), "credential") {
			t.Errorf("--repo %q exits with %d, and prints:\n%s", repo, exit, &out)
		}
	}
}
