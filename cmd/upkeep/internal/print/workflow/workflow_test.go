package workflow

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/source/format"
)

func TestDefuse(t *testing.T) {
	for text, want := range map[string]string{
		"::error::a":            `:\:error::a`,
		"a\n \u00a0::warning::": "a\n \u00a0:\\:warning::",
		"::::":                  `:\:::`,
		"a ###[error]b ##[c]":   `a ###\[error]b ##\[c]`,
		"  ::1 localhost\n::2":  "  ::1 localhost\n::2",
		"+ ::error::a":          "+ ::error::a",
	} {
		if got := Defuse(text); got != want {
			t.Errorf("Defuse(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestInertJSONKeepsItsValues(t *testing.T) {
	const want = `\##[error]a`
	var b strings.Builder
	var got string
	if err := json.NewEncoder(InertJSON(&b)).Encode(want); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(b.String()), &got); err != nil || got != want || strings.Contains(b.String(), "##[") {
		t.Errorf("%s reads as %q: %v", &b, got, err)
	}
}

func TestAnnotationsAreEscaped(t *testing.T) {
	var b strings.Builder
	f := format.Finding{Subject: "component/a::b", Reason: format.Conflict, Message: "100%0A\n::error::c", Remedy: "d,\x1b e", At: format.Place{File: "a,line=1::%.yaml", Line: 2}}
	Annotate(&b, []review.Shared[review.Fault]{{Clusters: []string{"a", "b", "c"}, It: review.Fault{Finding: f}}})
	const want = "::warning file=a%2Cline=1%3A%3A%25.yaml,line=2,title=Conflict a%3A%3Ab in a%2C b and c::100%250A ::error::c%0ARemedy: d, e\n"
	if b.String() != want {
		t.Errorf("got  %swant %s", &b, want)
	}
}
