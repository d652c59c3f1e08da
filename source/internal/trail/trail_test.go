package trail

import (
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

func version(text string) format.Version {
	v, _ := format.ParseVersion(text)
	return v
}

func TestMessage(t *testing.T) {
	e := format.Event{
		Number:   41,
		Outcome:  format.Outcome{Subject: "component/web", From: version("1.3"), To: version("1.30"), Result: format.Failed},
		Request:  format.Request{Revision: "3f2a9c1e", By: "Web team <web@example.com>"},
		Findings: []format.Finding{{Reason: format.Unhealthy, Message: "it crashes", Remedy: "revert it"}},
		Accepted: []format.Acceptance{{Reason: format.Conflict, Why: "leaving Helm"}, {Reason: format.Incompatible}},
	}
	const want = `prod: web 1.3 -> 1.30 failed (Unhealthy)

Unhealthy: it crashes
Remedy: revert it

Upkeep-Cluster: prod
Upkeep-Subject: component/web
Upkeep-From: 1.3
Upkeep-To: 1.30
Upkeep-Result: Failed
Upkeep-Reason: Unhealthy
Upkeep-Accepted: Conflict: leaving Helm
Upkeep-Accepted: Incompatible
Upkeep-Event: 41
Upkeep-Revision: 3f2a9c1e
Upkeep-Format: upkeep/v1
Requested-by: Web team <web@example.com>
`
	if got := Message("prod", e.Headline(), e); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestParseReadsBackWhatMessageWrote(t *testing.T) {
	at := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	got := Parse(Message("prod", "a: b", format.Event{
		Number: 3, Detail: "Done.", Why: "a: storm", Nodes: []string{"new"}, Gone: []string{"old"},
		Outcome: format.Outcome{
			Subject: "pool/a", From: version("1.3"), To: version("1.30"), Result: format.Failed, Command: format.RetryCommand,
			Started: at.Add(-time.Hour), Finished: at.In(time.FixedZone("", 3600)),
		},
		Request:  format.Request{Revision: "3f2a9c1e", By: "Web team <web@example.com>"},
		Findings: []format.Finding{{Reason: format.Unhealthy, Message: "it crashes"}},
		Accepted: []format.Acceptance{{Reason: format.Conflict, Why: "leaving Helm"}},
	}))
	want := format.Entry{
		Cluster: "prod", Time: at, Number: 3, Headline: "a: b", Subject: "pool/a", From: version("1.3"), To: version("1.30"),
		Result: format.Failed, Reason: format.Unhealthy, Command: format.RetryCommand, Why: "a: storm", Detail: []string{"Done.", "Unhealthy: it crashes"},
		Nodes: []string{"new"}, Gone: []string{"old"}, Accepted: []string{"Conflict: leaving Helm"}, Revision: "3f2a9c1e", RequestedBy: "Web team <web@example.com>",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestForeignTextCannotPassForATrailer(t *testing.T) {
	for _, lineBreak := range []string{"\n", "\n\n", "\r", "\r\n", "\n---\n", "\u2028", "\u0085", "\x00", "\x1b[2J\n", "\u202e\n", "\xff\n"} {
		text := "x" + lineBreak + "Upkeep-Event: 999" + lineBreak + "Upkeep-Cluster: other"
		message := Message("prod", text, format.Event{
			Number: 7, Detail: text, Request: format.Request{By: text},
			Findings: []format.Finding{{Reason: format.Reason(text), Message: text, Remedy: text}},
			Accepted: []format.Acceptance{{Reason: format.Conflict, Why: text}},
		})
		if e := Parse(message); e.Cluster != "prod" || e.Number != 7 {
			t.Errorf("%q: read back as event %d of %s", lineBreak, e.Number, e.Cluster)
		}
		if strings.ContainsAny(message, "\r\x00\x1b\u0085\u2028\u202e") || strings.ToValidUTF8(message, "") != message {
			t.Errorf("%q: a control character is left in %q", lineBreak, message)
		}

		git := exec.Command("git", "interpret-trailers", "--parse")
		git.Dir, git.Stdin = t.TempDir(), strings.NewReader(message)
		trailers, err := git.Output()
		if err != nil {
			t.Fatal(err)
		}
		var keys []string
		for line := range strings.Lines(string(trailers)) {
			key, _, _ := strings.Cut(line, ":")
			keys = append(keys, key)
		}
		if got := strings.Join(keys, " "); got != "Upkeep-Cluster Upkeep-Reason Upkeep-Accepted Upkeep-Event Upkeep-Format Requested-by" {
			t.Errorf("%q: git sees the trailers %s", lineBreak, got)
		}
	}
}

func TestParseReadsOnlyTheTrailers(t *testing.T) {
	for _, message := range []string{
		"", "Upgrade web", "Revert\n\nUpkeep-Cluster: prod\nUpkeep-Event: 5\n\nIt was wrong.",
		"x\n\nUpkeep-Cluster: prod\nUpkeep-Event: -5", "x\n\nUpkeep-Cluster: prod\nUpkeep-Event: 99999999999999999999",
		Message("prod", "unreachable", format.Event{Detail: "Upkeep-Event: 5"}),
	} {
		if number := Parse(message).Number; number != 0 {
			t.Errorf("%q has number %d", message, number)
		}
	}
}

func TestReadmeKeepsForeignTextAsText(t *testing.T) {
	got := string(Readme([]format.Status{{
		Cluster: "prod", Phase: format.PhaseFailed, Summary: "a | b\n# c", Kubernetes: format.KubernetesStatus{Observed: version("1.30")},
		Components: map[string]format.ComponentStatus{
			"my_db": {Observed: version("1.10"), Phase: format.PhaseCurrent},
			"web":   {Observed: version("1.0"), Desired: version("2.0"), Phase: format.PhaseFailed},
		},
		Failures: []format.Finding{{
			Subject: "component/web", Reason: format.ApplyFailed,
			Message: "<img src=x> ![a](b) `c` *d* ~e~ $f$ &amp; \\|", Remedy: "see https://example.com or www.example.com",
		}},
	}, {Cluster: "mailto:a (b)"}}))
	for _, row := range []string{
		`| [prod](prod.yaml) | **Failed** | 1.30 | my\_db 1.10<br>web 1.0 -> 2.0 (Failed) | a \| b # c |`,
		`| [mailto:a (b)](mailto%3Aa%20%28b%29.yaml) |  |  |  |  |`,
		"| prod | component/web | ApplyFailed | \\<img src=x> !\\[a\\](b) \\`c\\`" + ` \*d\* \~e\~ \$f\$ \&amp; \\\| | see https\://example.com or www\.example.com |`,
	} {
		if !strings.Contains(got, "\n"+row+"\n") {
			t.Errorf("%s\nis missing from:\n%s", row, got)
		}
	}
}
