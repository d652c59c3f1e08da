package print

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Fleet prints a line for each cluster, and then what needs attention.
func Fleet(out io.Writer, statuses []format.Status) {
	w := styled(out)
	var rows [][]string
	for _, s := range statuses {
		rows = append(rows, []string{as(strong, s.Cluster), phase(s.Phase), version(s.Kubernetes.Observed), as(plain, s.Summary)})
	}
	table(w, "", []string{"CLUSTER", "PHASE", "KUBERNETES", "SUMMARY"}, rows)
	for _, s := range statuses {
		warnings := slices.DeleteFunc(slices.Clone(s.Warnings), func(f format.Finding) bool { return f.Reason == format.NoStatus })
		if len(s.Failures)+len(warnings) > 0 {
			fmt.Fprintf(w, "\n%s\n", as(strong, s.Cluster))
			findings(w, "  ", bad, s.Failures)
			findings(w, "  ", uneasy, warnings)
		}
	}
}

// Cluster prints one cluster in full.
func Cluster(out io.Writer, s format.Status) {
	w := styled(out)
	w.say(as(strong, s.Cluster)+"  "+phase(s.Phase)+"  ", as(plain, s.Summary))
	if len(s.Failures)+len(s.Warnings) > 0 {
		fmt.Fprintln(w)
		findings(w, "", bad, s.Failures)
		findings(w, "", uneasy, s.Warnings)
	}

	var facts [][]string
	fact := func(name, value string) {
		if value != "" {
			facts = append(facts, []string{as(faint, name), as(plain, value)})
		}
	}
	if s.Next != nil {
		fact("Next", next(*s.Next))
	}
	fact("Revision", fmt.Sprintf("%.12s", s.Revision))
	fact("API servers", versions(s.Kubernetes.APIServers))
	fact("Control-plane kubelets", versions(s.Kubernetes.Kubelets))
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		fact("Pool "+name, cmp.Or(versions(s.Pools[name].Observed), "no nodes"))
	}
	section(w, nil, facts)

	var components [][]string
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		c := s.Components[name]
		components = append(components, []string{as(plain, name), version(c.Desired), version(c.Observed), phase(c.Phase), when(c.Since), as(plain, c.Message)})
	}
	section(w, []string{"COMPONENT", "DESIRED", "OBSERVED", "PHASE", "HEALTHY SINCE"}, components)

	var history [][]string
	for _, o := range s.History[:min(len(s.History), 10)] {
		history = append(history, []string{when(cmp.Or(o.Finished, o.Started)), as(plain, o.Headline())})
	}
	section(w, []string{"WHEN", "WHAT"}, history)
}

func section(w screen, header []string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintln(w)
		table(w, "", header, rows)
	}
}

func next(n format.Next) string {
	if n.Reason == "" {
		return n.Subject.Short()
	}
	return fmt.Sprintf("%s, not yet (%s)", n.Subject.Short(), n.Reason)
}

func version(v format.Version) string { return cmp.Or(v.String(), "-") }

func versions(all []format.Version) string {
	var texts []string
	for _, v := range all {
		texts = append(texts, v.String())
	}
	return strings.Join(texts, ", ")
}

func when(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

// Retries prints what "upkeep retry" did.
func Retries(out io.Writer, all []reconcile.Retried) {
	w := styled(out)
	for _, r := range all {
		name := as(strong, r.Cluster)
		if r.Err != nil {
			w.say(name+": ", as(bad, r.Err.Error()))
		} else if len(r.Events) == 0 {
			fmt.Fprintf(w, "%s: no failed step to retry\n", name)
		}
		for _, e := range r.Events {
			fmt.Fprintf(w, "%s: the next pass tries %s again\n", name, as(plain, format.Move(e.Subject, e.From, e.To)))
		}
	}
}
