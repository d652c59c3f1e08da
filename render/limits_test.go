package render

import (
	"fmt"
	"strings"
	"testing"
)

// lines joins what line gives for 0 to n-1.
func lines(n int, line func(i int) string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(line(i))
	}
	return b.String()
}

// doubling is YAML whose aliases double n times.
func doubling(n int) string {
	return "x0: &x0 [a, a]\n" + lines(n, func(i int) string { return fmt.Sprintf("x%d: &x%[1]d [*x%d, *x%[2]d]\n", i+1, i) })
}

// excesses are the costliest ways found of passing each limit.
func excesses() []struct{ name, files, want string } {
	const (
		mebibyte = 1 << 20
		bytes    = "with this, the component passes the limit of 32 MiB"
		values   = "with this, the component passes the limit of a million YAML values"
		objects  = "with this, the component passes the limit of 20000 objects"

		templates = "components/web/charts/app: the chart's templates "
		tooMuch   = "ask for a list or a text of more than any manifest could hold"
	)
	text := strings.Repeat("x", mebibyte)
	return []struct{ name, files, want string }{
		{"a large file", file("a.yaml", strings.Repeat(text, 33)),
			"components/web/a.yaml: this file is larger than the limit of 32 MiB"},
		{"many files", lines(33, func(i int) string { return file(fmt.Sprintf("%02d.yaml", i), configMap("a")+"x: "+text) }),
			"components/web/31.yaml: " + bytes},
		{"a dense file", file("a.yaml", "["+strings.Repeat("a,", 15*mebibyte)+"]"),
			"components/web/a.yaml: " + values},
		{"dense files, each within the limit", lines(2, func(i int) string {
			return file(fmt.Sprint(i, ".yaml"), configMap("a")+"x: ["+strings.Repeat("a: a,", 499_000)+"]")
		}), "components/web/1.yaml: " + values},
		{"deep nesting", file("a.yaml", configMap("a")+"x: "+strings.Repeat("[", 201)+strings.Repeat("]", 201)),
			"components/web/a.yaml:1: this document is nested deeper than the limit of 200 levels"},
		{"nesting too deep for the parser", file("a.yaml", strings.Repeat("[", 100_000)),
			"components/web/a.yaml:1: invalid YAML: exceeded max depth of 10000"},
		{"aliases that double", file("a.yaml", configMap("a")+doubling(100)),
			"components/web/a.yaml:1: " + bytes},
		{"aliases in many documents", file("a.yaml", strings.Repeat(configMap("a")+doubling(15)+"---\n", 1000)),
			"components/web/a.yaml:61: " + values},
		{"aliases of a long text", file("a.yaml", configMap("a")+"x: &x "+text+"\ny: ["+strings.Repeat("*x,", 10_000)+"]"),
			"components/web/a.yaml:1: " + bytes},
		{"aliases in an inline patch", kustomization(fmt.Sprintf("patches: [{patch: %q}]", configMap("a")+doubling(20))),
			"components/web/kustomization.yaml:1: " + values},
		{"a long variable, many times", file("a.yaml", configMap("a")+"x: "+strings.Repeat("${upkeep.vars.long}", 10_000)),
			"components/web/a.yaml:4: " + bytes},
		{"many objects", file("a.yaml", lines(20_001, func(i int) string { return configMap(fmt.Sprint("a", i)) + "---\n" })),
			"components/web/a.yaml: " + objects},
		{"bases that each include the next twice", kustomization("resources: [./0]") +
			lines(40, func(i int) string {
				return file(fmt.Sprint(i, "/kustomization.yaml"), fmt.Sprintf("resources:\n- ../%d\n- ../%[1]d/", i+1))
			}) + file("40/kustomization.yaml", "resources: [a.yaml]") + file("40/a.yaml", configMap("a")),
			"components/web/25/kustomization.yaml:3: " + objects},
		{"a chart's long loop", usesApp + chart("{{ range 100000000000 }}{{ end }}"), templates + "take more than a million steps"},
		{"a chart's long list", usesApp + chart("{{ until 100000000000 }}"), templates + tooMuch},
		{"a text that doubles", usesApp + chart(`{{ $a := "a" }}`+strings.Repeat("{{ $a = print $a $a }}", 60)), templates + tooMuch},
		{"a value that includes itself", usesApp + chart("{{ tpl .Values.a . }}") + file("charts/app/values.yaml", "a: '{{ tpl .Values.a . }}'"),
			templates + "call one another without end"},
		{"a chart's dense output", usesApp + chart(`[{{ repeat 15000000 "a," }}]`), "components/web/charts/app/templates/a.yaml: " + values},
		{"aliases in a dependency's values", usesApp + chart("") + file("charts/app/charts/b/values.yaml", doubling(100)),
			"components/web/charts/app/charts/b/values.yaml:1: " + bytes},
		{"dependencies that each name the next twice", usesApp + lines(30, func(i int) string {
			return file(strings.Repeat("charts/app/", i+1)+"Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: app, alias: a}, {name: app, alias: b}]}")
		}), "components/web/charts/app/Chart.yaml: the chart has more than the limit of 1000 dependencies"},
		{"a chart that links to itself", usesApp + chart("") + file("charts/app/a -> .", ""),
			"components/web/charts/app/Chart.yaml: with this, the chart passes the limit of 10000 files, or of a path's length"},
	}
}

var longVariable = Values{Vars: map[string]string{"long": strings.Repeat("x", 1<<20)}}

func TestAComponentPastALimitIsRefused(t *testing.T) {
	for _, tt := range excesses() {
		t.Run(tt.name, func(t *testing.T) {
			if got := mustRefuse(t, withHelm(), repository(tt.files), web(longVariable)); got.Message != tt.want {
				t.Errorf("got  %s\nwant %s", got.Message, tt.want)
			}
		})
	}
}

// BenchmarkRefusal's B/op is all that a refusal allocates, and so bounds its memory.
func BenchmarkRefusal(b *testing.B) {
	for _, tt := range excesses() {
		tree := repository(tt.files)
		b.Run(tt.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_ = mustRefuse(b, withHelm(), tree, web(longVariable))
			}
		})
	}
}
