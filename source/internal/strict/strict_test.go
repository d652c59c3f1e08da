package strict

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/upkeep-sh/upkeep/source/format"
)

type sample struct {
	Name    string                    `yaml:"name"`
	Paused  bool                      `yaml:"paused"`
	Timeout time.Duration             `yaml:"timeout"`
	List    []string                  `yaml:"list"`
	Sum     []string                  `yaml:"sum,add"`
	Vars    map[string]string         `yaml:"vars"`
	Notes   map[format.Version]string `yaml:"notes"`
	Parts   map[string]part           `yaml:"parts"`
	Nested  []sample                  `yaml:"nested"`
}

type part struct {
	Version string `yaml:"version,short"`
	Paused  bool   `yaml:"paused"`
}

// read lays the texts over one another, as the files a, b and so on.
func read(texts ...string) (got sample, d *Decoder, faults []string) {
	d = &Decoder{}
	for i, text := range texts {
		value, fault := Parse(string(rune('a'+i)), []byte(text))
		if fault != nil {
			d.Fail(fault.At, fault.Cause, fault.Remedy)
		}
		Decode(d, value, "", &got)
	}
	for _, f := range d.Faults {
		faults = append(faults, fmt.Sprintf("%s: %s; %s", f.At, f.Cause, f.Remedy))
	}
	return got, d, faults
}

func TestValues(t *testing.T) {
	type vars = map[string]string
	tests := []struct {
		rule  string
		files []string
		want  sample
	}{
		{"scalars keep their text", []string{"vars: {a: 1.30, b: 010, c: no, d: 1e3, e: 2027-01-31, 1.10: ' x ', f: !!str 1.0}"},
			sample{Vars: vars{"a": "1.30", "b": "010", "c": "no", "d": "1e3", "e": "2027-01-31", "1.10": " x ", "f": "1.0"}}},
		{"yes is true", []string{"paused: Yes\ntimeout: 1h30m"}, sample{Paused: true, Timeout: 90 * time.Minute}},
		{"mappings merge by key", []string{"vars: {a: 1, b: 1}", "vars: {b: 2}"}, sample{Vars: vars{"a": "1", "b": "2"}}},
		{"a scalar stands for the short field alone", []string{"parts: {web: {version: 1, paused: true}}", "parts: {web: 1.30}"},
			sample{Parts: map[string]part{"web": {"1.30", true}}}},
		{"false and empty text override", []string{"paused: true\nname: x", "paused: false\nname: ''"}, sample{}},
		{"lists replace", []string{"list: [a, b]", "list: [c]"}, sample{List: []string{"c"}}},
		{"an empty list clears", []string{"list: [a]", "list: []"}, sample{List: []string{}}},
		{"some lists add up", []string{"sum: [a]", "sum: [b]"}, sample{Sum: []string{"a", "b"}}},
		{"a key without a value changes nothing", []string{"name: x\nlist: [a]\nvars: {a: 1}", "name:\nlist: ~\nvars: {a: }"},
			sample{Name: "x", List: []string{"a"}, Vars: vars{"a": "1"}}},
		{"a dash left behind is no item", []string{"list:\n- a\n- # b"}, sample{List: []string{"a"}}},
		{"own keys win over merged ones", []string{"parts:\n  a: &a {version: 1, paused: true}\n  b: {version: 2, <<: *a}\n  c: *a"},
			sample{Parts: map[string]part{"a": {"1", true}, "b": {"2", true}, "c": {"1", true}}}},
		{"empty documents are none", []string{"---\n# note\n---\nname: x\n---\n"}, sample{Name: "x"}},
	}
	for _, tt := range tests {
		t.Run(tt.rule, func(t *testing.T) {
			if got, _, faults := read(tt.files...); faults != nil || !reflect.DeepEqual(got, tt.want) {
				t.Errorf("got %+v and faults %q, want %+v", got, faults, tt.want)
			}
		})
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "# Zürich\nname: Zürich\nvars:\n  a: 1.30\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\uFEFF" + clean, "UTF-16": string(wide),
		"trailing blanks": strings.ReplaceAll(clean, "\n", " \t\n"), "no last newline": strings.TrimSpace(clean),
	} {
		got, d, faults := read(text)
		if want := (sample{Name: "Zürich", Vars: map[string]string{"a": "1.30"}}); faults != nil || !reflect.DeepEqual(got, want) || d.At("vars.a").Line != 4 {
			t.Errorf("%s: got %+v with vars.a at %s, and faults %q", name, got, d.At("vars.a"), faults)
		}
	}
}

func TestFaults(t *testing.T) {
	tests := []struct{ text, want string }{
		{"name: x\npasued: true", `a:2: unknown key "pasued"; did you mean "paused"?`},
		{"nested:\n- parts:\n    web:\n      Paused: true", `a:4: unknown key "Paused"; did you mean "paused"?`},
		{"parts: {web: {replicas: 2}}", `a:1: unknown key "replicas"; the keys here are paused, version`},
		{"vars:\n  a: 1\n  a: 2", `a:3: "a" is given twice, first on line 2; keep one of them`},
		{"notes:\n  1.2: x\n  v1.2: y", `a:3: "v1.2" is given twice, first on line 2; keep one of them`},
		{"paused: maybe", `a:1: paused: "maybe" is neither true nor false; write true or false`},
		{"timeout: 300", `a:1: timeout: "300" is not a length of time; write one such as 90s, 5m or 1h30m`},
		{"timeout: 0s", `a:1: timeout: "0s" is not a length of time; write one such as 90s, 5m or 1h30m`},
		{"list: a", `a:1: list takes a list, not a single value; write [a, b], or start each item with a dash`},
		{"name: [a]", `a:1: name takes a single value, not a list; write one value after the colon, in quotes if it starts with { or [`},
		{"- name: x", `a:1: the file takes keys and values, not a list; write key: value, with a space after the colon and no dash before the key`},
		{"vars: {domain:example.com}", `a:1: "domain:example.com" reads as one key with no value; put a space after the colon`},
		{"vars: {{ .Values }}", `a:1: a key is a list or a mapping; put the text in quotes if it starts with { or [`},
		{"name: !gpu\n", `a:1: name: YAML reads !gpu as a tag; put the value in quotes`},
		{"vars: &a {<<: *a}", `a:1: a mapping merges itself; remove the << that refers to its own anchor`},
		{"name: x\n---\nname: y", `a:2: a second YAML document starts here; keep one document in this file`},
		{"vars:\n\ta: 1", `a:2: the line is indented with a tab; indent with spaces`},
		{"name: x\nlist: a: b", `a:2: not valid YAML: mapping values are not allowed in this context; check the indentation, quotes, colons and brackets near this line`},
		{"```yaml\nname: x\n```", `a:1: a Markdown fence was pasted in; delete the lines of backticks`},
		{"name:\u00a0x\npaused: true", `a:1: the line has a no-break space; replace it with a plain space`},
		{"name: x\nlist: [a]\nvars: {a: Z\xfcrich}", `a:3: the text is not UTF-8; save the file as UTF-8`},
		{"vars:\n\u00a0\u00a0a: 1", `a:2: "\u00a0\u00a0a" has an invisible character at its edge; delete it, and indent with plain spaces`},
		{"paused: no\n<<<<<<< HEAD\nname: x\n=======\nname: y\n>>>>>>> bump\n", `a:2: a merge conflict was left in the file; keep one side and delete the markers`},
	}
	for _, tt := range tests {
		if _, _, got := read(tt.text); !slices.Equal(got, []string{tt.want}) {
			t.Errorf("%q:\n got %q\nwant %q", tt.text, got, tt.want)
		}
	}
}

func TestAtNamesTheLineThatDecides(t *testing.T) {
	_, d, _ := read("name: x\npaused: true\nvars:\n  a: 1", "paused:\nname: y")
	for path, want := range map[string]string{"name": "b:2", "paused": "a:2", "vars.a": "a:4", "vars.unset": "a:3"} {
		if got := d.At(path).String(); got != want {
			t.Errorf("%s is at %s, want %s", path, got, want)
		}
	}
}

func TestAliasesCannotMultiplyAFile(t *testing.T) {
	tower := func(base, floor string) string {
		text := "nested:\n- &n0 " + base + "\n"
		for i := range 30 {
			text += fmt.Sprintf("- &n%d "+floor+"\n", i+1, strings.Repeat(fmt.Sprintf("*n%d, ", i), 9))
		}
		return text
	}
	var keys strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&keys, "k%d: x, ", i)
	}
	for name, text := range map[string]string{
		"lists":            tower("{name: x}", "{nested: [%s]}"),
		"merges":           tower("{name: x}", "{<<: [%s]}"),
		"a wide mapping":   "vars: {<<: [&a {" + keys.String() + "}, " + strings.Repeat("*a, ", 100_000) + "]}",
		"a long text":      "list: [&a " + strings.Repeat("x", 400_000) + strings.Repeat(", *a", 100_000) + "]",
		"a long key":       "parts: {? " + strings.Repeat("x", 400_000) + " : {<<: {" + keys.String() + "}}}",
		"a list in itself": "nested: &a [{nested: *a}]",
	} {
		if _, _, faults := read(text); len(faults) != 1 || !strings.HasSuffix(faults[0], "values; remove the aliases that repeat one another") {
			t.Errorf("%s: got %.200q", name, faults)
		}
	}
}

func TestFaultsAreBounded(t *testing.T) {
	text := "paused: " + strings.Repeat("é", 10_000) + "\n"
	for i := range 5000 {
		text += fmt.Sprintf("key%d: x\n", i)
	}
	_, _, faults := read(text)
	if len(faults) != 101 || len([]rune(faults[0])) > 500 || faults[100] != "a:101: there are more than 100 faults; correct the others to see the rest" {
		t.Errorf("got %d faults, from %.600q to %q", len(faults), faults[0], faults[len(faults)-1])
	}
}
