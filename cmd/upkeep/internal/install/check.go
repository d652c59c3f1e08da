package install

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Check refuses what would otherwise show only once applied, as a pod that crashes.
func (in Install) Check() error {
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
	return errors.Join(append(errs, in.checkScope(), in.checkRepo())...)
}

var clusterName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)

// checkScope keeps an agent to one cluster: with more, it would take each for its own.
func (in Install) checkScope() error {
	if !in.Hub && len(in.Clusters) != 1 {
		return errors.New("name one cluster, for an agent that lives in it; or give -l or --kubeconfig, for a hub")
	}
	for _, name := range in.Clusters {
		if !clusterName.MatchString(name) || strings.HasSuffix(name, ".yaml") {
			return fmt.Errorf("%q is not a cluster's name; give that of a file in clusters/, without .yaml", name)
		}
	}
	if _, err := labels.Parse(in.Selector); err != nil {
		return fmt.Errorf("%q is not a label selector; write one such as region=eu,tier!=test", in.Selector)
	}
	return nil
}

// These admit no password, and over HTTP no user, which is where some hosts take a token.
var (
	httpRemote = regexp.MustCompile(`(?i)^https?://[^/@?#][^@?#]*$`)
	sshRemote  = regexp.MustCompile(`(?i)^((git\+ssh|ssh\+git|ssh)://([^:/]+@)?[^/@][^@]*|([^:/]+@)?[^:/@]{2,}:/?[^/@][^@]*)$`)
)

// IsHTTP reports whether repo is an HTTP or HTTPS URL that holds no credential.
func IsHTTP(repo string) bool { return httpRemote.MatchString(strings.TrimSpace(repo)) }

// IsSSH reports whether repo is an SSH address that holds no credential.
func IsSSH(repo string) bool { return sshRemote.MatchString(strings.TrimSpace(repo)) }

// checkRepo never quotes the repository's address.
func (in Install) checkRepo() error {
	switch {
	case IsHTTP(in.Repo):
		if app := in.has("github-app-id"); app != in.has("github-app-key-file") || !app && in.has("github-app-installation") {
			return errors.New("a GitHub App needs both --github-app-id and --github-app-key-file")
		}
		return nil
	case IsSSH(in.Repo):
		if !in.has("ssh-key-file") || !in.has("known-hosts-file") {
			return errors.New("a pod has no SSH agent and no ~/.ssh; give --ssh-key-file and --known-hosts-file")
		}
		return nil
	case strings.ContainsAny(in.Repo, "@?#"):
		return errors.New("--repo may hold a credential, which the manifests would show; give the bare URL, with --git-username and --git-token-file")
	}
	return errors.New("--repo must be a URL that the pod can reach, such as https://git.example.com/platform/fleet.git")
}

// has reports whether the pod is given a flag.
func (in Install) has(flag string) bool {
	return slices.ContainsFunc(in.Flags, func(arg string) bool { return strings.HasPrefix(arg, "--"+flag+"=") })
}

// ParseTimes puts a schedule in a CronJob's terms, where the zone has a field of its own.
func ParseTimes(text string) (*Times, error) {
	times := &Times{Zone: "Etc/UTC"}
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
