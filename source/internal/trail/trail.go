// Package trail is the text of the audit trail. [Message] writes a commit's
// message and [Parse] reads it back; [Readme] is the fleet's table in
// status/README.md. It does no I/O.
package trail

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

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
		line("\n", fmt.Sprintf("This happened %d more times while Git was unavailable.", e.Times))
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
	line("Upkeep-Command: ", string(e.Command))
	line("Upkeep-Why: ", e.Why)
	for _, node := range e.Nodes {
		line("Upkeep-Node: ", node)
	}
	for _, node := range e.Gone {
		line("Upkeep-Node-Gone: ", node)
	}
	for _, a := range e.Accepted {
		line("Upkeep-Accepted: ", strings.TrimSuffix(string(a.Reason)+": "+a.Why, ": "))
	}
	if at := cmp.Or(e.Finished, e.Started); !at.IsZero() {
		line("Upkeep-Time: ", at.UTC().Format(time.RFC3339))
	}
	if e.Number > 0 {
		line("Upkeep-Event: ", strconv.Itoa(e.Number))
	}
	line("Upkeep-Revision: ", e.Request.Revision)
	line("Upkeep-Format: ", format.APIVersion)
	line("Requested-by: ", e.Request.By)
	return b.String()
}

// MayBeNewer reports, without parsing, whether a message could be in a newer format.
func MayBeNewer(message string) bool {
	return strings.Contains(message, "\nUpkeep-Format: ") && !strings.Contains(message, "\nUpkeep-Format: "+format.APIVersion+"\n")
}

// Parse reads a message that [Message] wrote. The entry has no cluster if the
// last paragraph names none. Unknown trailers are passed over.
func Parse(message string) (e format.Entry) {
	message = strings.TrimSpace(message)
	end := strings.LastIndex(message, "\n\n")
	if end < 0 {
		return e
	}
	var apiVersion string
	for line := range strings.Lines(message[end:]) {
		key, value, _ := strings.Cut(format.OneLine(strings.TrimSpace(line)), ": ")
		switch key {
		case "Upkeep-Cluster":
			e.Cluster = value
		case "Upkeep-Subject":
			e.Subject = format.Subject(value)
		case "Upkeep-From":
			e.From, _ = format.ParseVersion(value)
		case "Upkeep-To":
			e.To, _ = format.ParseVersion(value)
		case "Upkeep-Result":
			e.Result = format.Result(value)
		case "Upkeep-Reason":
			e.Reason = format.Reason(value)
		case "Upkeep-Command":
			e.Command = format.Command(value)
		case "Upkeep-Why":
			e.Why = value
		case "Upkeep-Node":
			e.Nodes = append(e.Nodes, value)
		case "Upkeep-Node-Gone":
			e.Gone = append(e.Gone, value)
		case "Upkeep-Accepted":
			e.Accepted = append(e.Accepted, value)
		case "Upkeep-Time":
			e.Time, _ = time.Parse(time.RFC3339, value)
		case "Upkeep-Event":
			if n, err := strconv.ParseUint(value, 10, 31); err == nil {
				e.Number = int(n)
			}
		case "Upkeep-Revision":
			e.Revision = value
		case "Upkeep-Format":
			apiVersion = value
		case "Requested-by":
			e.RequestedBy = value
		}
	}
	if refusal, newer := format.RefuseNewer("this commit cannot be read", apiVersion); newer {
		return format.Entry{Cluster: e.Cluster, Subject: refusal.Subject, Reason: refusal.Reason, Headline: refusal.Error(), Format: apiVersion}
	}
	headline, body, _ := strings.Cut(message[:end], "\n")
	e.Headline = strings.TrimPrefix(format.OneLine(headline), e.Cluster+": ")
	for line := range strings.Lines(body) {
		if line = strings.TrimSpace(line); line != "" {
			e.Detail = append(e.Detail, format.OneLine(line))
		}
	}
	return e
}
