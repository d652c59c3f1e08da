package trail

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Readme is status/README.md for the given statuses.
func Readme(statuses []format.Status) []byte {
	var b strings.Builder
	b.WriteString("# Fleet status\n\nWritten by upkeep; edits are overwritten. `git log status/NAME.yaml` is a cluster's history.\n\n")
	b.WriteString("| Cluster | Phase | Kubernetes | Components | Summary |\n|---|---|---|---|---|\n")
	var trouble strings.Builder
	for _, s := range statuses {
		phase := literal(string(s.Phase))
		if s.Phase.Troubled() {
			phase = "**" + phase + "**"
		}
		var components []string
		for _, name := range slices.Sorted(maps.Keys(s.Components)) {
			c := s.Components[name]
			text := format.Move(format.ComponentSubject(name), c.Observed, c.Observed)
			if c.Phase != format.PhaseCurrent {
				text = fmt.Sprintf("%s (%s)", format.Move(format.ComponentSubject(name), c.Observed, c.Desired), c.Phase)
			}
			components = append(components, literal(text))
		}
		fmt.Fprintf(&b, "| [%s](%s.yaml) | %s | %s | %s | %s |\n", literal(s.Cluster), strings.ReplaceAll(url.QueryEscape(s.Cluster), "+", "%20"),
			phase, literal(s.Kubernetes.Observed.String()), strings.Join(components, "<br>"), literal(s.Summary))
		for _, f := range s.Failures {
			fmt.Fprintf(&trouble, "| %s | %s | %s | %s | %s |\n", literal(s.Cluster), literal(string(f.Subject)),
				literal(string(f.Reason)), literal(f.Message), literal(f.Remedy))
		}
	}
	if trouble.Len() > 0 {
		b.WriteString("\n## Needs attention\n\n| Cluster | Subject | Reason | Cause | Remedy |\n|---|---|---|---|---|\n" + trouble.String())
	}
	return []byte(b.String())
}

var (
	markup   = regexp.MustCompile("[\\\\`*_\\[\\]<|&~$]|://")
	bareHost = regexp.MustCompile(`(?i)\b(www)\.`)
)

// literal keeps text from being read as Markdown, as HTML or as a web link.
func literal(text string) string {
	return bareHost.ReplaceAllString(markup.ReplaceAllString(format.OneLine(text), `\$0`), `$1\.`)
}
