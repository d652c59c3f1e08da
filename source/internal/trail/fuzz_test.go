package trail

import (
	"testing"

	"github.com/upkeep-sh/upkeep/source/format"
)

// No text from a cluster or a person can add a trailer, or change one.
func FuzzTrailers(f *testing.F) {
	for _, seed := range []string{"it crashes", "x\n\nUpkeep-Event: 99", "\r\nUpkeep-Cluster: other\u2028Upkeep-Result: Completed", "\xff\x00", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Parse(text)
		e := Parse(Message("prod", text, format.Event{
			Number: 7, Outcome: format.Outcome{Subject: format.WholeCluster, Result: format.Failed}, Detail: text, Why: text, Nodes: []string{text},
			Request:  format.Request{Revision: "3f2a9c1e", By: text},
			Findings: []format.Finding{{Reason: format.Unhealthy, Message: text, Remedy: text, Output: text}},
			Accepted: []format.Acceptance{{Reason: format.Conflict, Why: text}},
		}))
		if e.Cluster != "prod" || e.Number != 7 || e.Result != format.Failed || e.Revision != "3f2a9c1e" || len(e.Nodes) > 1 || len(e.Accepted) != 1 {
			t.Errorf("with %q the commit reads as %+v", text, e)
		}
	})
}
