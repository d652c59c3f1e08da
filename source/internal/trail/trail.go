// Package trail writes the audit trail: commit messages with their trailers,
// and the fleet's table in status/README.md. It does no I/O.
package trail

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Message is the commit message for one event of a cluster. Foreign text is kept
// to one line and out of the last paragraph, so that it cannot pass for a trailer.
func Message(cluster, headline string, e format.Event) string {
	var b strings.Builder
	line := func(prefix, text string) {
		if text != "" {
			b.WriteString(prefix + format.OneLine(text) + "\n")
		}
	}
	line("", cluster+": "+headline)
	if e.Detail != "" {
		line("\n", e.Detail)
	}
	if e.Times > 1 {
		line("\n", fmt.Sprintf("This happened %d times while Git was unavailable.", e.Times))
	}
	for _, f := range e.Findings {
		line("\n", string(f.Reason)+": "+f.Message)
		line("Remedy: ", f.Remedy)
		for output := range strings.Lines(f.Output) {
			line("> ", strings.TrimSpace(output))
		}
	}

	b.WriteString("\n")
	line("Upkeep-Cluster: ", cluster)
	line("Upkeep-Subject: ", string(e.Subject))
	line("Upkeep-From: ", e.From.String())
	line("Upkeep-To: ", e.To.String())
	line("Upkeep-Result: ", string(e.Result))
	if len(e.Findings) > 0 {
		line("Upkeep-Reason: ", string(e.Findings[0].Reason))
	}
	for _, node := range e.Nodes {
		line("Upkeep-Node: ", node)
	}
	for _, a := range e.Accepted {
		line("Upkeep-Accepted: ", strings.TrimSuffix(string(a.Reason)+": "+a.Why, ": "))
	}
	if e.Number > 0 {
		line("Upkeep-Event: ", strconv.Itoa(e.Number))
	}
	line("Upkeep-Revision: ", e.Request.Revision)
	line("Requested-by: ", e.Request.By)
	return b.String()
}

// Number returns the cluster and the event's number from a commit message's
// trailers. The number is 0 if there is none.
func Number(message string) (cluster string, number int) {
	message = strings.TrimSpace(message)
	for line := range strings.Lines(message[strings.LastIndex(message, "\n\n")+1:]) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "Upkeep-Cluster":
			cluster = value
		case "Upkeep-Event":
			if n, err := strconv.ParseUint(value, 10, 31); err == nil {
				number = int(n)
			}
		}
	}
	return cluster, number
}
