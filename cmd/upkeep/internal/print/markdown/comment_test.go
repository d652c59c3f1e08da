package markdown

import (
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

var (
	tag    = regexp.MustCompile(`<[^>]*>`)
	inCode = regexp.MustCompile(`(?s)<code>.*?</code>`)
	// special is what a forge acts on in text that is not code.
	special = regexp.MustCompile(`[@#!~$\\]|://|www\.\w|GH-\d|:\w+:`)
	obeyed  = regexp.MustCompile(`(?m)^\s*::.*::|##\[`)
)

func toHTML(t *testing.T, text string) string {
	t.Helper()
	var b strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	if err := parser.Convert([]byte(text), &b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// skeleton is a page's tags, but for code spans.
func skeleton(page string) string {
	return strings.NewReplacer("<code>", "", "</code>", "").Replace(strings.Join(tag.FindAllString(page, -1), ""))
}

func configMap(value string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"key": value}}}
}

// everywhere has the text in each place that a repository can fill.
func everywhere(text string) string {
	subject := format.ComponentSubject(text)
	found := []format.Finding{{Subject: subject, Reason: format.Conflict, Message: text, Remedy: text}}
	ref := state.Ref{Kind: text, Name: text}
	f := reconcile.Forecast{Name: text, Inherited: found,
		Plan: plan.Plan{Blockers: found, Warnings: found, Failures: found,
			Steps:      []plan.Step{{Subject: subject, Action: state.Apply, Wait: format.Paused}},
			Components: map[string]plan.Standing{text: {Message: text}},
			Notes:      []string{text}},
		Impact: plan.Impact{Unknown: []string{text},
			Drains: []plan.Drain{{Subject: format.PoolSubject(text), Times: 1, Nodes: []string{text}}},
			Changes: []plan.Change{{Component: text, Ref: ref, Effect: plan.Replaced, Fields: []string{text},
				Before: configMap(text + "\nold\n"), After: configMap(text + "\nnew\n")}}},
	}
	return Comment(review.New([]reconcile.Forecast{f}, review.Options{Diff: true})) + "\n" + Invalid(found) + "\n" +
		Fleet([]format.Status{{Cluster: text, Phase: format.Phase(text), Summary: text, Failures: found}})
}

func TestTextFromTheRepositoryStaysText(t *testing.T) {
	texts := []string{
		"<img src=x>", "</summary></details>", "</code>", "<!--", "[a](https://example.com)", "![a](b)", "https://example.com",
		"www.example.com", "a@example.com", "@team", "(@org/team)", "#1", "GH-1", "org/repo#1", "!1", "~label", ":tada:", "$x$",
		"a | b", `a \| b`, `\\|`, "|", `\`, "`", "``", "```", "a\n```\n@team", "a\n````\n", "~~~", "`a` @team `b`", "**a**", "_a_", "~~a~~",
		"# a", "> a", "- a", "1. a", "---", "[ ] a", "[^1]", "&commat;team", "&#64;team", "a\r\n\r\nb", "a\n/merge", "{a @team}", "{`}",
		"\x1b[2J", "a\u202eb", "::error::a", "##[error]a", `"`, "(", "é",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for pieces := len(texts); len(texts) < 400; {
		texts = append(texts, texts[random.IntN(pieces)]+[]string{"", " "}[random.IntN(2)]+texts[random.IntN(pieces)])
	}
	want := skeleton(toHTML(t, everywhere("plain")))
	for _, text := range texts {
		comment := everywhere(text)
		page := toHTML(t, comment)
		if got := skeleton(page); got != want {
			t.Fatalf("%q changes the structure:\n%s\nwant\n%s\nin\n%s", text, got, want, comment)
		}
		bare := regexp.MustCompile(`(?s)<pre>.*?</pre>`).ReplaceAllString(page, " ")
		bare = html.UnescapeString(tag.ReplaceAllString(inCode.ReplaceAllString(bare, " "), " "))
		if found := special.FindString(bare) + obeyed.FindString(comment); found != "" || strings.ContainsAny(comment, "\x1b\r\u202e") {
			t.Fatalf("%q lets %q or a control character through:\n%s", text, found, comment)
		}
		if shown := html.UnescapeString(tag.ReplaceAllString(page, "")); !strings.Contains(shown, "Remedy: "+oneLine(text)+"\n") {
			t.Fatalf("%q does not read as it was written:\n%s", text, shown)
		}
	}
}

// fleet has clusters that share nothing, each with some diffs. The last has the blockers.
func fleet(clusters, changes, lines, blockers int) (all []reconcile.Forecast) {
	for i := range clusters {
		f := reconcile.Forecast{Name: fmt.Sprintf("cluster-%04d", i)}
		f.Plan.Steps = []plan.Step{{Subject: format.ComponentSubject(fmt.Sprint("web", i)), Action: state.Apply}}
		for j := range changes {
			f.Impact.Changes = append(f.Impact.Changes, plan.Change{Component: fmt.Sprint("part", j/10), Ref: state.Ref{Kind: "ConfigMap", Name: fmt.Sprint("map", j)},
				Effect: plan.Created, After: configMap(strings.Repeat(fmt.Sprintln("``` é", i), lines))})
		}
		all = append(all, f)
	}
	for j := range blockers {
		last := &all[clusters-1].Plan
		last.Blockers = append(last.Blockers, format.Finding{Reason: format.Conflict, Message: fmt.Sprint("blocker ", j, strings.Repeat(" é", 5000))})
	}
	return all
}

func TestACommentAlwaysFits(t *testing.T) {
	tests := []struct {
		name      string
		forecasts []reconcile.Forecast
		leftOut   string
	}{
		{"all of a small one", fleet(2, 2, 2, 1), ""},
		{"diffs go first", fleet(1, 200, 100, 1), `\d+ diffs. .upkeep plan --base main --diff.`},
		{"one diff is too long", fleet(1, 1, 10000, 1), `1 diff\.`},
		{"then detail", fleet(700, 1, 1, 1), `the detail of \d+ clusters and 700 diffs`},
		{"one plan is too long", fleet(2, 0, 0, 100), "the detail of 1 cluster. `upkeep plan --base main`"},
		{"then clusters", fleet(3000, 0, 0, 1), `\d+ clusters and the detail`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			comment := Comment(review.New(tt.forecasts, review.Options{Question: reconcile.Question{Base: "main"}, Diff: true}))
			if len(comment) > limit {
				t.Errorf("it has %d bytes", len(comment))
			}
			if !strings.HasPrefix(comment, marker+"## ❌ Blocked: ") || !strings.Contains(comment, "**Conflict**: blocker 0") {
				t.Errorf("the verdict or the blocker is missing:\n%.500s", comment)
			}
			page := toHTML(t, comment)
			if opened, closed := strings.Count(page, "<details>"), strings.Count(page, "</details>"); opened != closed {
				t.Errorf("%d folds are opened, and %d closed", opened, closed)
			}
			_, note, _ := strings.Cut(comment, "> Left out, to fit in a comment: ")
			if (note == "") != (tt.leftOut == "") || !regexp.MustCompile("^"+tt.leftOut).MatchString(note) || strings.HasSuffix(page, "</blockquote>\n") != (note != "") {
				t.Errorf("it ends with %q, want %q", note, tt.leftOut)
			}
		})
	}
}

func TestAFleetFitsWithItsTroubleFirst(t *testing.T) {
	statuses := make([]format.Status, 2000)
	for i := range statuses {
		statuses[i] = format.Status{Cluster: fmt.Sprint("cluster-", i), Phase: format.PhaseCurrent, Summary: "All is as Git asks"}
	}
	statuses[1999].Phase = format.PhaseFailed
	text := Fleet(statuses)
	rows := strings.Count(toHTML(t, text), "<tr>") - 1
	if len(text) > limit || !strings.Contains(text, "--- |\n| `cluster-1999` | Failed") || !strings.Contains(text, fmt.Sprintf(": %d clusters", 2000-rows)) {
		t.Errorf("%d bytes and %d rows:\n%.200s\n%s", len(text), rows, text, text[len(text)-200:])
	}
}
