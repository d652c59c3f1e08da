package fill

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// shape lists a document's nodes, without their text.
func shape(t *testing.T, content []byte) (kinds []int) {
	t.Helper()
	roots, err := Parse(fault.Pos{File: "filled"}, content)
	if err != nil {
		t.Fatalf("the filled text does not parse: %v\n%s", err, content)
	}
	for _, root := range roots {
		Walk(root, func(n *yaml.Node) { kinds = append(kinds, int(n.Kind), len(n.Content)) })
	}
	return kinds
}

// A value may be refused, but never changes a document's structure.
func FuzzPlaceholders(f *testing.F) {
	f.Add("a: ${upkeep.vars.x}\n", "b\nc: d")
	f.Add("- '${upkeep.vars.x}'\n- \"v${upkeep.version}\"\n---\n{${upkeep.vars.x}: [1]}", `'"] #`)
	f.Add("a: |\n  ${upkeep.vars.x}\nb: &b ${HOME} ${upkeep.size}\nc: *b", "\n---\n${upkeep.cluster}")
	f.Add("a: ${upkeep.vars.x # ${upkeep.", "")
	f.Fuzz(func(t *testing.T, text, value string) {
		with := func(x string) Lookup {
			return Values{Cluster: "prod", Version: "1.2.3", Size: "3", Vars: map[string]string{"x": x}}.Lookup
		}
		if plain, err := Text("a", []byte(text), with(value)); !strings.Contains(text, opening) && (err != nil || string(plain) != text) {
			t.Errorf("text without placeholders became %q, %v", plain, err)
		}
		filled, _, err := YAML("a", []byte(text), Object, with(value))
		if _, worded := errors.AsType[*fault.Fault](err); err != nil && !worded {
			t.Fatalf("got %v, which has no remedy", err)
		}
		harmless, _, otherErr := YAML("a", []byte(text), Object, with("word"))
		if err == nil && otherErr == nil && !slices.Equal(shape(t, filled), shape(t, harmless)) {
			t.Errorf("the value %q made\n%s\nwhere a word makes\n%s", value, filled, harmless)
		}
	})
}
