package print

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A tip is something to do next, with the lines to paste for it.
type tip struct {
	purpose string
	lines   []string
}

// advise says what a person can do about a cluster, the most pressing first.
func advise(s format.Status, cluster format.Cluster, now time.Time) (tips []tip) {
	add := func(purpose string, lines ...string) { tips = append(tips, tip{purpose, lines}) }
	upkeep := func(words string) string { return "upkeep " + words + " " + argument(s.Cluster) }
	switch s.Phase {
	case "":
		add("To have it observed:", upkeep("reconcile"))
	case format.PhaseInvalid:
		// A check of the working tree passes whoever has signed it.
		if !slices.ContainsFunc(s.Failures, func(f format.Finding) bool { return f.Reason == format.UnverifiedCommit }) {
			add("To check the files once they are mended:", upkeep("check"))
		}
	case format.PhaseUnreachable:
		add("To try the cluster from here:", upkeep("plan --live"))
	case format.PhaseBlocked:
		add("To see whether it is still blocked:", upkeep("plan --live"))
	case format.PhaseFailed:
		if slices.ContainsFunc(s.Failures, func(f format.Finding) bool { return f.Reason == format.RenderFailed }) {
			add("To check the files once they are mended:", upkeep("check"))
		} else {
			if i := slices.IndexFunc(s.Failures, func(f format.Finding) bool { return f.Subject.Valid() }); i >= 0 {
				add("To find the commit that asked for it:", upkeep("log -n 1 --subject "+ShellLine(string(s.Failures[i].Subject))))
			}
			add("To try again as it is; a fix or a revert in Git needs no command:", upkeep("retry"))
		}
	case format.PhaseUpgrading:
		if s.Paused == nil && cluster.PausedAt == "" {
			add("To stop once the work in hand is done:", upkeep("pause"))
		}
	}

	if s.Paused != nil {
		add("To end the pause:", upkeep("resume"))
	}
	n := *cmp.Or(s.Next, &format.Next{})
	paused := s.Phase == format.PhasePaused || n.Reason == format.Paused
	switch parts := pausedParts(cluster); {
	case cluster.PausedAt != "":
		add("To end the pause in Git, take paused out of " + cluster.PausedAt + ".")
	case paused && len(parts) > 0:
		add("To end the pause in Git, set paused: false for " + format.List(parts) + " in " + cluster.File + ".")
	case paused && s.Paused == nil && cluster.File != "" && len(cluster.Faults) == 0:
		add("These files no longer pause it. Once they are merged:", upkeep("reconcile"))
	}

	if n.Cluster != "" {
		add("To see the cluster that it waits for:", "upkeep status "+argument(n.Cluster))
	}
	switch n.Reason {
	case format.SourceUnavailable:
		add("To see what Git answers:", upkeep("reconcile"))
	case format.Locked:
		add("To see who holds the Lease, in that cluster:", "kubectl -n "+state.Namespace+" get lease upkeep")
	case format.WaitingForExternal:
		add("To see which upgrade it waits for:", upkeep("plan"))
	case format.Frozen, format.WaitingForWave, format.Soaking, format.OutsideWindow:
		if !n.At.IsZero() && n.At.Before(now) {
			add("Pull first. If it has still not started, upkeep is not running for it:", upkeep("reconcile"))
		} else if n.Subject.Valid() {
			add("To let a hotfix through, add under accept in "+cmp.Or(cluster.File, "its file")+":", acceptances(s, cluster, now)...)
			add("To see whether anything else holds it then:", upkeep("plan"))
		}
	}
	if s.Phase != "" {
		add("To see what has happened:", upkeep("log"))
	}
	return tips
}

func pausedParts(cluster format.Cluster) (names []string) {
	for _, pool := range cluster.Pools {
		if pool.Paused {
			names = append(names, string(pool.Subject()))
		}
	}
	for _, c := range cluster.Components {
		if c.Paused {
			names = append(names, c.Name)
		}
	}
	return names
}

// acceptances let the next step start now. A status names only the first of its
// waits, and the calendar may hold it too.
func acceptances(s format.Status, cluster format.Cluster, now time.Time) (entries []string) {
	subject, reasons := s.Next.Subject, []format.Reason{s.Next.Reason}
	if _, frozen := cluster.Frozen(now); frozen && s.Next.Reason != format.Frozen {
		reasons = append(reasons, format.Frozen)
	}
	if len(cluster.Faults) == 0 && !cluster.Opens(now).Equal(now) && s.Next.Reason != format.OutsideWindow {
		reasons = append(reasons, format.OutsideWindow)
	}
	version := cmp.Or(s.Pools[strings.TrimPrefix(string(subject), "pool/")].Desired, s.Kubernetes.Desired)
	if name, ok := subject.Component(); ok {
		version = s.Components[name].Desired
	}
	// With a version alone, it would let every later edit of that version through too.
	limit := "until: " + now.UTC().AddDate(0, 0, 1).Format(time.DateOnly)
	if !version.IsZero() {
		limit = "version: " + version.String() + ", " + limit
	}
	name := string(subject)
	if !bare.MatchString(name) {
		name = fmt.Sprintf("%q", name)
	}
	for _, reason := range reasons {
		entries = append(entries, fmt.Sprintf("- {reason: %s, subject: %s, %s, why: hotfix}", reason, name, limit))
	}
	return entries
}

// bare matches what needs no quoting in YAML.
var bare = regexp.MustCompile(`^[\w./-]+$`)

// argument writes a name as the last word of a shell command.
func argument(name string) string {
	if strings.HasPrefix(name, "-") {
		return "-- " + ShellLine(name)
	}
	return ShellLine(name)
}

func advice(w screen, tips []tip) {
	fmt.Fprintln(w)
	for _, t := range tips {
		w.say("", as(plain, t.purpose))
		for _, line := range t.lines {
			fmt.Fprintln(w, "  "+as(busy, line)) // Not wrapped, so that it can be pasted.
		}
	}
}
