package kustomize

import (
	"flag"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// anyNode makes what a parser would, and what a transformer might.
func anyNode(t *rapid.T, kind yaml.Kind, depth int) *yaml.Node {
	n := &yaml.Node{Kind: kind}
	if kind == yaml.ScalarNode {
		parts := []string{
			"a", "b c", " ", "\n", "\n\n", "\t", "\r", "#", ": ", "- ", "---", "'", `"`, `\`, "<<", "é", "\u2028", "\u0085", "\ufeff", "\x00", "\xff", strings.Repeat("long ", 30),
			"0", "1", "-", "08", "0x1", "1.0", "1e3", "9223372036854775808", "true", "True", "on", "null", "~", "2027-01-02",
		}
		n.Value = strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 4).Draw(t, "text"), "")
		n.Tag = rapid.SampledFrom([]string{"!!str", "!!str", "", "", "!!int", "!!bool", "!!null", "!!float"}).Draw(t, "tag")
		n.Style = rapid.SampledFrom([]yaml.Style{0, 0, yaml.DoubleQuotedStyle, yaml.SingleQuotedStyle, yaml.LiteralStyle, yaml.FoldedStyle, yaml.TaggedStyle}).Draw(t, "style")
		return n
	}
	n.Style = rapid.SampledFrom([]yaml.Style{0, 0, yaml.FlowStyle}).Draw(t, "style")
	kinds := []yaml.Kind{yaml.ScalarNode, yaml.MappingNode, yaml.SequenceNode}
	if depth == 0 {
		kinds = kinds[:1]
	}
	for range rapid.IntRange(0, 2).Draw(t, "length") {
		if kind == yaml.MappingNode {
			n.Content = append(n.Content, anyNode(t, yaml.ScalarNode, 0))
		}
		n.Content = append(n.Content, anyNode(t, rapid.SampledFrom(kinds).Draw(t, "kind"), depth-1))
	}
	return n
}

func sameAsReparsed(t *rapid.T) {
	resource := yaml.NewRNode(anyNode(t, yaml.MappingNode, 2))
	got, gotErr := objectOf(resource)
	want, wantErr := reparsed(resource)
	if !reflect.DeepEqual(got, want) || (gotErr == nil) != (wantErr == nil) {
		t.Errorf("objectOf() = %#v, %v; Kustomize gives %#v, %v", got, gotErr, want, wantErr)
	}
}

func TestAnObjectIsWhatKustomizeWouldPrint(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "10000", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	rapid.Check(t, sameAsReparsed)
}

func FuzzObjects(f *testing.F) { f.Fuzz(rapid.MakeFuzz(sameAsReparsed)) }
