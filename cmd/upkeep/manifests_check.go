package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/robfig/cron/v3"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/install"
	"github.com/upkeep-sh/upkeep/source/format"
)

// What is refused here would otherwise show only once applied, as a pod that crashes.

func checkInstall(in install.Install) error {
	const longestName = 52 // a CronJob's
	var errs []error
	if in.Image == "" {
		errs = append(errs, errors.New("--image is required, since no image is published; build one from the Dockerfile and push it to your registry"))
	} else if _, err := name.ParseReference(in.Image); err != nil {
		errs = append(errs, errors.New("--image is not an image's reference; write one such as registry.example.com/upkeep:1"))
	}
	if len(validation.IsDNS1123Label(in.Name)) > 0 || len(in.Name) > longestName {
		errs = append(errs, fmt.Errorf("--name %q cannot name an object; use at most %d small letters, digits and hyphens", in.Name, longestName))
	} else if in.Name == "journal" {
		errs = append(errs, errors.New("--name journal is taken by a Secret of upkeep's own; choose another"))
	}
	if in.Replicas < 1 {
		errs = append(errs, errors.New("--replicas must be at least 1"))
	}
	return errors.Join(errs...)
}

// checkScope keeps an agent to one cluster: with more, it would take each for its own.
func (a *app) checkScope(hub bool, clusters []string) error {
	if !hub && len(clusters) != 1 {
		return errors.New("name one cluster, for an agent that lives in it; or give -l or --kubeconfig, for a hub")
	}
	if i := slices.IndexFunc(clusters, func(name string) bool { return !clusterName.MatchString(name) || strings.HasSuffix(name, ".yaml") }); i >= 0 {
		return fmt.Errorf("%q is not a cluster's name; give that of a file in clusters/, without .yaml", clusters[i])
	}
	if _, err := labels.Parse(a.options.Selector); err != nil {
		return fmt.Errorf("%q is not a label selector; write one such as region=eu,tier!=test", a.options.Selector)
	}
	return nil
}

var (
	clusterName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)
	// These admit no password, and over HTTP no user, which is where some hosts take a token.
	httpRemote = regexp.MustCompile(`(?i)^https?://[^/@?#][^@?#]*$`)
	sshRemote  = regexp.MustCompile(`(?i)^((git\+ssh|ssh\+git|ssh)://([^:/]+@)?[^/@][^@]*|([^:/]+@)?[^:/@]{2,}:/?[^/@][^@]*)$`)
)

// checkRemote never quotes --repo.
func checkRemote(flags *pflag.FlagSet) error {
	switch repo := strings.TrimSpace(flags.Lookup("repo").Value.String()); {
	case httpRemote.MatchString(repo):
		if given(flags.Lookup("github-app-id")) != given(flags.Lookup("github-app-key-file")) {
			return errors.New("a GitHub App needs both --github-app-id and --github-app-key-file")
		}
		return nil
	case sshRemote.MatchString(repo):
		if !given(flags.Lookup("ssh-key-file")) || !given(flags.Lookup("known-hosts-file")) {
			return errors.New("a pod has no SSH agent and no ~/.ssh; give --ssh-key-file and --known-hosts-file")
		}
		return nil
	case strings.ContainsAny(repo, "@?#"):
		return errors.New("--repo may hold a credential, which the manifests would show; give the bare URL, with --git-username and --git-token-file")
	}
	return errors.New("--repo must be a URL that the pod can reach, such as https://git.example.com/platform/fleet.git")
}

// checkKind refuses the flags that the pod's command would not take.
func checkKind(flags *pflag.FlagSet, cronJob bool) error {
	if !cronJob && given(flags.Lookup("timeout")) {
		return errors.New("--timeout is for a CronJob; add --cronjob, or leave it out")
	}
	var others []string
	for _, name := range []string{"replicas", "webhook-secret-file"} {
		if cronJob && given(flags.Lookup(name)) {
			others = append(others, "--"+name)
		}
	}
	if len(others) > 0 {
		return fmt.Errorf("a CronJob has no use for %s; leave out one or the other", format.List(others))
	}
	return nil
}

// cronTimes puts --schedule in a CronJob's terms, where the zone has a field of its own.
func cronTimes(flag *pflag.Flag) (*install.Times, error) {
	times := &install.Times{Schedule: "*/5 * * * *", Zone: "Etc/UTC"}
	if !given(flag) {
		return times, nil
	}
	text := flag.Value.String()
	_, err := format.ParseCron(text)
	if err == nil {
		fields := strings.Fields(text)
		if _, zone, ok := strings.Cut(fields[0], "="); ok {
			times.Zone, fields = zone, fields[1:]
		}
		times.Schedule = strings.Join(fields, " ")
		if _, err = cron.ParseStandard(times.Schedule); err != nil { // Kubernetes has no weekday 7.
			err = fmt.Errorf("cannot be read by Kubernetes: %w", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("schedule %q %w; for a CronJob write one such as \"*/5 * * * *\"", text, err)
	}
	return times, nil
}
