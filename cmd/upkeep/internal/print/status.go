package print

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Fleet prints a line for each cluster, and then what needs attention.
func Fleet(out io.Writer, statuses []format.Status) {
	w := styled(out)
	var rows [][]string
	header, timing := review.Timing(statuses, time.Local)
	for i, s := range statuses {
		row := []string{as(strong, s.Cluster), phase(s.Phase), version(s.Kubernetes.Observed)}
		for _, cell := range timing[i] {
			row = append(row, as(plain, cmp.Or(cell, "-")))
		}
		rows = append(rows, append(row, as(plain, s.Summary)))
	}
	header = slices.Concat([]string{"Cluster", "Phase", "Kubernetes"}, header, []string{"Summary"})
	for i, name := range header {
		header[i] = strings.ToUpper(name)
	}
	table(w, "", header, rows)
	for _, s := range statuses {
		warnings := slices.DeleteFunc(slices.Clone(s.Warnings), func(f format.Finding) bool { return f.Reason == format.NoStatus })
		if len(s.Failures)+len(warnings) > 0 {
			fmt.Fprintf(w, "\n%s\n", as(strong, s.Cluster))
			findings(w, "  ", bad, s.Failures)
			findings(w, "  ", uneasy, warnings)
		}
	}
}

// Cluster prints one cluster in full, and ends with what to do next.
func Cluster(out io.Writer, s format.Status, cluster format.Cluster, now time.Time) {
	w := styled(out)
	w.say(as(strong, s.Cluster)+"  "+phase(s.Phase)+"  ", as(plain, s.Summary))
	if len(s.Failures)+len(s.Warnings) > 0 {
		fmt.Fprintln(w)
		findings(w, "", bad, s.Failures)
		findings(w, "", uneasy, s.Warnings)
	}

	var facts [][]string
	fact := func(name string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				facts, name = append(facts, []string{as(faint, name), as(plain, line)}), ""
			}
		}
	}
	if s.Paused != nil {
		fact("Paused", pausedBy(*s.Paused))
	}
	fact("Nodes", rollouts(s)...)
	if s.Next != nil {
		fact("Next", next(*s.Next, cluster, now))
	}
	fact("Wave", wave(s))
	fact("Soak", soaks(s, cluster, now)...)
	fact("Revision", fmt.Sprintf("%.12s", s.Revision))
	for _, c := range s.Conditions {
		if c.Type == "Upgradeable" {
			fact(c.Type, truth(c))
		}
	}
	section(w, nil, facts)
	section(w, []string{"KUBERNETES", "DESIRED", "OBSERVED", "HEALTHY SINCE"}, kubernetes(s))

	var components [][]string
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		c := s.Components[name]
		components = append(components, []string{as(plain, name), version(c.Desired), version(c.Observed), phase(c.Phase), review.When(c.Since), as(plain, c.Message)})
	}
	section(w, []string{"COMPONENT", "DESIRED", "OBSERVED", "PHASE", "HEALTHY SINCE"}, components)

	var history [][]string
	for _, o := range s.History[:min(len(s.History), 10)] {
		history = append(history, []string{review.When(cmp.Or(o.Finished, o.Started)), as(plain, o.Headline())})
	}
	section(w, []string{"WHEN", "WHAT"}, history)
	advice(w, advise(s, cluster, now))
}

// kubernetes has a row for each part of the control plane, and for each pool.
func kubernetes(s format.Status) (rows [][]string) {
	k := s.Kubernetes
	row := func(name string, desired format.Version, observed string, since time.Time) {
		if observed != "" {
			rows = append(rows, []string{name, version(desired), observed, review.When(since)})
		}
	}
	if major, _ := k.Observed.Numbers(); major > 1 { // OpenShift has a version of its own.
		row("control-plane", k.Desired, k.Observed.String(), k.Since)
		row("  API servers", format.Version{}, versions(k.APIServers), time.Time{})
	} else {
		row("control-plane", k.Desired, cmp.Or(versions(k.APIServers), k.Observed.String()), k.Since)
	}
	row("  kubelets", k.Desired, versions(k.Kubelets), time.Time{})
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		p, empty := s.Pools[name], "no nodes"
		if !p.Driven.IsZero() {
			empty += ", set to " + p.Driven.String()
		}
		row(as(plain, format.PoolSubject(name)), p.Desired, cmp.Or(versions(p.Observed), empty), p.Since)
	}
	return rows
}

func truth(c format.Condition) string {
	text := c.Status
	if c.Status != "True" && c.Reason != "" {
		text += " (" + c.Reason + ")"
	}
	if c.Message != "" {
		text += ": " + c.Message
	}
	return text
}

func section(w screen, header []string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintln(w)
		table(w, "", header, rows)
	}
}

func version(v format.Version) string { return cmp.Or(v.String(), "-") }

func versions(all []format.Version) string {
	var texts []string
	for _, v := range all {
		texts = append(texts, v.String())
	}
	return strings.Join(texts, ", ")
}
