package render

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

// everywhere puts ${upkeep.vars.x} in each kind of place, all ending up under data.
const everywhere = `
-- kustomization.yaml --
resources: [a.yaml, b.json]
configMapGenerator:
- name: c
  options: {disableNameSuffixHash: true}
  literals: ["literal=${upkeep.vars.x}"]
  files: [file=data.txt]
patches:
- patch: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {merge: ${upkeep.vars.x}}}
- target: {name: a}
  patch: '[{"op": "add", "path": "/data/json6902", "value": "${upkeep.vars.x}"}]'
- {target: {name: a}, path: ops.json}
transformers:
- |
  apiVersion: builtin
  kind: PatchTransformer
  metadata: {name: nested}
  target: {name: a}
  patch: |
    - op: add
      path: /data/nested
      value: ${upkeep.vars.x} # ${upkeep.unknown}
-- a.yaml --
# ${upkeep.unknown} and ${upkeep.broken do no harm here
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  plain: &x ${upkeep.vars.x}
  alias: *x
  single: '${upkeep.vars.x}'
  double: "${upkeep.vars.x}"
  tagged: !!int ${upkeep.vars.x}
  block: |-
    ${upkeep.vars.x}
  folded: >-
    ${upkeep.vars.x}
flow: [${upkeep.vars.x}, {k${upkeep.vars.x}: v}]
-- b.json --
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}, "data": {"json": "${upkeep.vars.x}"}}
-- ops.json --
[{"op": "add", "path": "/data/ops", "value": "${upkeep.vars.x}"}]
-- data.txt --
${upkeep.vars.x}
`

func checkOneString(t *testing.T, r *Renderer, x string, fail func(string, ...any)) {
	out, err := r.Render(t.Context(), repository(everywhere), web(Values{Vars: map[string]string{"x": x}}))
	if err != nil {
		fail("x = %q: %v", x, err)
		return
	}
	object := func(name string, data map[string]any) map[string]any {
		return map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}, "data": data}
	}
	data := map[string]any{}
	for key := range strings.FieldsSeq("plain alias single double tagged block folded merge json6902 ops nested") {
		data[key] = x
	}
	want := []map[string]any{object("a", data), object("b", map[string]any{"json": x}), object("c", map[string]any{"literal": x, "file": x + "\n"})}
	want[0]["flow"] = []any{x, map[string]any{"k" + x: "v"}}
	for i, o := range out.Objects {
		if len(out.Objects) != len(want) || !reflect.DeepEqual(o.Object, want[i]) {
			fail("x = %q:\ngot  %#v\nwant %#v", x, o.Object, want[i])
		}
	}
}

func TestAValueIsAlwaysOneString(t *testing.T) {
	r := New(Options{})
	for _, x := range []string{
		"1.30", "1.10", "007", "1e3", "true", "no", "null", "~", "", "2026-01-02", "a: b", "a, b]", "# c", "*a", "&a b", "<<", "- a",
		"a\n---\nkind: Secret", "a\nb\n", `"a"`, `'`, `\n`, " a ", "${upkeep.cluster}", "upkeepQ0Z", "$1", "ü 🚀", "a+b",
	} {
		checkOneString(t, r, x, t.Errorf)
	}
}

func TestNoValueChangesStructure(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	r := New(Options{})
	rapid.Check(t, func(rt *rapid.T) {
		x := rapid.StringOfN(rapid.RuneFrom([]rune("a1 \n:-#'\"\\{}[],&*!|>%@$=.")), 0, 12, -1).Draw(rt, "x")
		checkOneString(t, r, x, rt.Fatalf)
	})
}

func TestPlaceholders(t *testing.T) {
	tree := repository(`
-- /overlays/prod/kustomization.yaml --
resources: ["../../components/web/${upkeep.version}"]
images: [{name: web, newTag: ${upkeep.version}}]
labels: [{pairs: {minor: ${upkeep.minor}}}]
configMapGenerator:
- {name: settings, envs: [settings.env], options: {disableNameSuffixHash: true}}
-- /overlays/prod/settings.env --
ON=${upkeep.cluster} ${upkeep.kubernetes} ${upkeep.vars.a.b}
-- 1.30/kustomization.yaml --
resources: [pod.yaml]
-- 1.30/pod.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{image: web}]}}
`)
	out := mustRender(t, New(Options{}), tree, Request{Root: ".", Component: "web", Path: "overlays/${upkeep.vars.tier}", Values: Values{
		Cluster: "eu", Version: "1.30", Kubernetes: "1.33.1-gke.1386000", Vars: map[string]string{"a.b": "1.10", "tier": "prod", "unused": "x"},
	}})
	const want = `apiVersion: v1
data:
  "ON": eu 1.33.1 1.10
kind: ConfigMap
metadata:
  labels:
    minor: "1.30"
  name: settings
---
apiVersion: v1
kind: Pod
metadata:
  labels:
    minor: "1.30"
  name: web
spec:
  containers:
  - image: web:1.30
`
	if got := written(t, out); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if want := []string{"a.b", "tier"}; !slices.Equal(out.Vars, want) {
		t.Errorf("Vars = %q, want %q", out.Vars, want)
	}
}

func TestPlusIsMadeLegalInTagsLabelsAndNames(t *testing.T) {
	tree := repository(`
-- kustomization.yaml --
resources: [plan.yaml]
images: [{name: upgrade, newTag: v${upkeep.version}}]
patches:
- target: {kind: Plan}
  patch: "[{op: add, path: /metadata/labels/patched, value: ${upkeep.version}}]"
-- plan.yaml --
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: to-${upkeep.version}
  labels: {version: ${upkeep.version}}
  annotations: {version: ${upkeep.version}}
spec:
  version: v${upkeep.version}
  secretName: s-${upkeep.version}
  containers: [{image: upgrade}, {image: "k3s:v${upkeep.version}"}]
`)
	const want = `apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  annotations:
    version: 1.31.3+k3s1
  labels:
    patched: 1.31.3-k3s1
    version: 1.31.3-k3s1
  name: to-1.31.3-k3s1
spec:
  containers:
  - image: upgrade:v1.31.3-k3s1
  - image: k3s:v1.31.3-k3s1
  secretName: s-1.31.3-k3s1
  version: v1.31.3+k3s1
`
	if got := written(t, mustRender(t, New(Options{}), tree, web(Values{Version: "1.31.3+k3s1"}))); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOtherDollarsAreLeftAlone(t *testing.T) {
	const script = "echo ${VAR} $(date) $$ ${upkeep} $upkeep.version ${UPKEEP.version} ${a:-${b}}\n\tindented  \n"
	tree := repository(kustomization("resources: [a.yaml]\nconfigMapGenerator: [{name: b, files: [script]}]") +
		file("a.yaml", configMap("${upkeep.cluster}")+"data:\n  script: |\n    "+strings.ReplaceAll(script, "\n", "\n    ")) + "-- script --\n" + script)
	out := mustRender(t, New(Options{}), tree, web(Values{Cluster: "a"}))
	for i := range 2 {
		if got, _, _ := unstructured.NestedString(out.Objects[i].Object, "data", "script"); got != script {
			t.Errorf("%s holds %q, want %q", out.Objects[i].GetName(), got, script)
		}
	}
}

func TestOneFileAsManifestAndAsData(t *testing.T) {
	tree := repository(kustomization("resources: [a.yaml]\nconfigMapGenerator: [{name: b, files: [a.yaml]}]") + file("a.yaml", configMap("${upkeep.cluster}")))
	out := mustRender(t, New(Options{}), tree, web(Values{Cluster: "a"}))
	got, _, _ := unstructured.NestedString(out.Objects[1].Object, "data", "a.yaml")
	if want := configMap("a") + "\n"; got != want || out.Objects[0].GetName() != "a" {
		t.Errorf("rendered %s with data %q, want %q", names(out), got, want)
	}
}

func TestPlaceholderErrors(t *testing.T) {
	vars := Values{Vars: map[string]string{"domain": "a\nb", "issuer": "k"}}
	tests := []struct {
		text   string
		values Values
		want   string
	}{
		{"${upkeep.verison}", vars, "unknown placeholder ${upkeep.verison}; the nearest is ${upkeep.version}"},
		{"${upkeep.domain}", vars, "unknown placeholder ${upkeep.domain}; the nearest is ${upkeep.vars.domain}"},
		{"${upkeep.vars.isuer}", vars, "unknown variable ${upkeep.vars.isuer}; the nearest is ${upkeep.vars.issuer}"},
		{"${upkeep.vars.a}", Values{}, "unknown variable ${upkeep.vars.a}; no vars are set"},
		{"${upkeep.node}", vars, "${upkeep.node} is only for node-command and node-job, and has no value here"},
		{"${upkeep.version}", vars, "${upkeep.version} is used, but the component has no version"},
		{"${upkeep.minor}", Values{Version: "7"}, "${upkeep.minor} is used, but version 7 does not begin with two numbers"},
		{"${upkeep.kubernetes}", vars, "${upkeep.kubernetes} is used, but the cluster's Kubernetes version is not known yet"},
		{"${upkeep.version", vars, "a placeholder lacks its name or its closing }"},
	}
	for _, tt := range tests {
		t.Run(tt.text, func(t *testing.T) {
			for want, archive := range map[string]string{
				"components/web/a.yaml:7: ": file("a.yaml", configMap("a")+"data:\n  k: |\n    one\n    "+tt.text),
				"components/web/data:2: ":   kustomization("configMapGenerator: [{name: a, files: [data]}]") + file("data", "one\n"+tt.text),
			} {
				got := mustRefuse(t, New(Options{}), repository(archive), web(tt.values))
				if got.Message != want+tt.want || got.NeedsKubernetes != (tt.text == "${upkeep.kubernetes}") {
					t.Errorf("got  %#v\nwant %s", got, want+tt.want)
				}
			}
		})
	}
	for want, archive := range map[string]string{
		"components/web/a.yaml:6: once filled, this key repeats the one on line 5": file("a.yaml", configMap("a")+"data:\n  k: a\n  ${upkeep.vars.issuer}: b"),
		"components/web/a.env:1: ${upkeep.vars.domain} has several lines, which an env file cannot hold": kustomization(
			"configMapGenerator: [{name: a, envs: [a.env]}]") + file("a.env", "A=${upkeep.vars.domain}"),
	} {
		if got := mustRefuse(t, New(Options{}), repository(archive), web(vars)).Message; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestSizeAloneIsANumber(t *testing.T) {
	tree := repository(file("a.yaml", configMap("a")+"spec:\n  bare: ${upkeep.size}\n  quoted: '${upkeep.size}'\n  joined: 1${upkeep.size}\n  other: ${upkeep.vars.n}"))
	out := mustRender(t, New(Options{}), tree, web(Values{Size: "3", Vars: map[string]string{"n": "3"}}))
	if got, want := fmt.Sprintf("%#v", out.Objects[0].Object["spec"]), `map[string]interface {}{"bare":3, "joined":"13", "other":"3", "quoted":"3"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
