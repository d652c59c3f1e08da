package print

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// late is the delay from which a commit's own time is worth showing.
const late = 5 * time.Minute

// Log prints a page of the audit trail.
func Log(out io.Writer, t format.Trail, q source.Query) {
	w := styled(out)
	for _, e := range t.Entries {
		style := plain
		if e.Result == format.Failed || e.Result == format.Blocked {
			style = bad
		}
		w.say(faint.Render(logTime(e.Time))+"  "+as(strong, e.Cluster)+"  ", as(style, e.Headline))
		for _, line := range particulars(e) {
			w.say("    ", as(plain, line))
		}
	}
	closing := fates(t, q)
	if len(t.Entries) == 0 && closing == nil {
		closing = []string{"The trail has nothing" + sinceClause(q) + "."}
	}
	if t.CutShort {
		closing = slices.Insert(closing, 0, "This clone is shallow, so the trail is cut short. For the rest: git fetch --unshallow")
	}
	if t.More {
		closing = slices.Insert(closing, 0, "There are older entries; --limit 0 shows all.")
	}
	if len(t.Entries) > 0 && closing != nil {
		fmt.Fprintln(w)
	}
	for _, line := range closing {
		w.say("", as(plain, line))
	}
}

// LogJSON prints what [Log] does, for programs.
func LogJSON(w io.Writer, t format.Trail, q source.Query) error {
	return JSON(w, struct {
		format.Trail
		Answer string `json:"answer,omitempty"`
	}{t, strings.Join(fates(t, q), " ")})
}

func logTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

func sinceClause(q source.Query) string {
	if q.Since.IsZero() {
		return ""
	}
	return " since " + logTime(q.Since)
}

// particulars are the lines below an entry's headline.
func particulars(e format.Entry) []string {
	lines := slices.Clone(e.Detail)
	if e.Why != "" && !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, e.Why) }) {
		lines = append(lines, "Why: "+e.Why)
	}
	for _, accepted := range e.Accepted {
		lines = append(lines, "Accepted "+accepted)
	}
	if e.Result != "" && e.RequestedBy != "" { // Nobody asks for a mere change of facts.
		lines = append(lines, asker(e))
	}
	if e.Committed.Sub(e.Time) >= late {
		lines = append(lines, "Committed later, at "+logTime(e.Committed)+".")
	}
	if e.RewrittenBy != "" {
		lines = append(lines, fmt.Sprintf("Commit %.12s has been rebased or amended by %s.", e.Commit, e.RewrittenBy))
	}
	return lines
}

func asker(e format.Entry) string {
	switch {
	case e.RequestedBy == "":
		return "Nobody asked for that in Git."
	case e.Command != "":
		return fmt.Sprintf("Asked for by %s, with upkeep %s.", e.RequestedBy, e.Command)
	}
	return fmt.Sprintf("Asked for by %s, in commit %.12s.", e.RequestedBy, e.Revision)
}

// fates answers a query for a node, once for each cluster that has had one of that name.
func fates(t format.Trail, q source.Query) (answers []string) {
	node, isNode := strings.CutPrefix(string(q.Subject), "node/")
	if !isNode {
		return nil
	}
	if len(t.Entries) == 0 {
		return []string{fmt.Sprintf("The trail has nothing on node %s%s: no upgrade is on record as having moved it or taken it away.", node, sinceClause(q))}
	}
	for rest := slices.Clone(t.Entries); len(rest) > 0; {
		last := rest[0]
		// A pool's last entry sums up its nodes, and the node's own says more.
		own := slices.IndexFunc(rest, func(e format.Entry) bool {
			return e.Cluster == last.Cluster && e.Subject == q.Subject && e.To == last.To && e.Result == format.Completed
		})
		if last.Format != "" {
			answers = append(answers, fmt.Sprintf("Only a newer upkeep can tell what became of node %s of %s.", node, last.Cluster))
		} else {
			answers = append(answers, fate(node, last, own >= 0)+" "+asker(last))
		}
		rest = slices.DeleteFunc(rest, func(e format.Entry) bool { return e.Cluster == last.Cluster })
	}
	return answers
}

// fate says what the newest entry that names a node means for it. Handled means
// that upkeep itself took the node through that upgrade.
func fate(node string, e format.Entry, handled bool) string {
	who := fmt.Sprintf("Node %s of %s", node, e.Cluster)
	upgrade := fmt.Sprintf("upgrade of %s (recorded %s)", format.Move(e.Subject, e.From, e.To), logTime(e.Time))
	const stayed = "; no upgrade is on record as having taken it away."
	switch gone := slices.Contains(e.Gone, node); {
	case gone && handled:
		return fmt.Sprintf("%s was drained, and left the cluster, in upkeep's %s.", who, upgrade)
	case gone && e.Result == format.Observed:
		return fmt.Sprintf("%s left before or during someone else's %s. upkeep did not remove it, and cannot tell whether that upgrade or something else, such as an autoscaler, did.", who, upgrade)
	case gone:
		return fmt.Sprintf("%s left during upkeep's %s. upkeep cannot tell whether the upgrade replaced it or something else, such as an autoscaler, removed it.", who, upgrade)
	case e.Result == format.Failed:
		return fmt.Sprintf("%s is where upkeep's %s failed%s", who, upgrade, stayed)
	case handled:
		return fmt.Sprintf("%s was upgraded to %s by upkeep (recorded %s)%s", who, e.To, logTime(e.Time), stayed)
	case e.Result == format.Observed:
		return fmt.Sprintf("%s was upgraded or added in someone else's %s%s", who, upgrade, stayed)
	}
	return fmt.Sprintf("%s was upgraded or added in upkeep's %s%s", who, upgrade, stayed)
}
