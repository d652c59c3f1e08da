package render

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

const sealed = "ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]"

func TestMessages(t *testing.T) {
	const k = "components/web/kustomization.yaml"
	a := file("a.yaml", configMap("a"))
	tests := []struct{ name, archive, want string }{
		{"missing file", kustomization("resources:\n- a.yaml\n- b.yaml") + a, k + ":3: components/web/b.yaml does not exist"},
		{"folder without a kustomization", kustomization("resources: [sub]") + file("sub/a.yaml", ""), k + ":1: components/web/sub has no kustomization.yaml"},
		{"two kustomizations", kustomization("resources: []") + file("kustomization.yml", ""), "components/web has both kustomization.yaml and kustomization.yml"},
		{"empty kustomization", kustomization(""), k + ": the kustomization is empty"},
		{"unknown key", kustomization("namespace: a\nresorces: []"), k + ":2: unknown key resorces; the nearest is resources"},
		{"misplaced key", kustomization("images:\n- name: a\nnewTag: b"), k + ":3: the key newTag does not belong here"},
		{"1.30 as a tag", kustomization("images:\n- {name: a, newTag: b}\n- {name: b, newTag: 1.30}"), k + ":3: images.newTag needs a string"},
		{"syntax in a later document", file("a.yaml", configMap("a")+"---\nkind: a\n  b: c"),
			"components/web/a.yaml:6: invalid YAML: mapping values are not allowed in this context"},
		{"syntax in an inline patch", kustomization("patches:\n- patch: |\n    a: b\n    c: d: e"), k + ":4: invalid YAML: mapping values are not allowed in this context"},
		{"a tab", file("a.yaml", "metadata:\n\tname: a"), "components/web/a.yaml:2: invalid YAML: this line is indented with a tab"},
		{"a no-break space", file("a.yaml", "apiVersion:\u00a0v1\nkind: Pod"), "components/web/a.yaml:1: invalid YAML: this line has a no-break space"},
		{"Latin-1", file("a.yaml", configMap("a")+"x: caf\xe9 noir"), "components/web/a.yaml:4: invalid YAML: this line is not UTF-8 text"},
		{"an unquoted star", file("a.yaml", configMap("a")+"x: *word"), "components/web/a.yaml:4: invalid YAML: an alias has no anchor"},
		{"a comma in a name", kustomization("resources: [a.yaml]\nnamespace: a") + file("a.yaml", configMap("'a,b'")),
			"components/web/a.yaml:3: a name or namespace has a comma in it"},
		{"null for a kind", file("a.json", `{"kind": null}`), "components/web/a.json:1: this is not a Kubernetes manifest: it has no kind"},
		{"no name", file("a.yaml", "apiVersion: v1\nkind: Pod"), "components/web/a.yaml:1: this is not a Kubernetes manifest: it has no metadata.name"},
		{"no apiVersion", file("a.yaml", "kind: Pod\nmetadata: {name: a}"), "components/web/a.yaml:1: this is not a Kubernetes manifest: it has no apiVersion"},
		{"forgotten ---", file("a.yaml", configMap("a")+configMap("b")), "components/web/a.yaml:4: this key repeats the one on line 1"},
		{"number as a key", file("a.yaml", configMap("a")+"data:\n  9000: x"), "components/web/a.yaml:5: a key is not a string"},
		{"object twice", a + file("b.yaml", configMap("a")), "components/web/b.yaml:1: ConfigMap/a is already defined at components/web/a.yaml:1"},
		{"an env line that Kustomize would drop", kustomization("configMapGenerator: [{name: a, envs: [e]}]") + file("e", "A=1\nB="+strings.Repeat("x", 64<<10)),
			"components/web/e:2: Kustomize would drop this line of over 64 KiB, and all after it"},
		{"alias in itself", file("a.yaml", configMap("a")+"x: &x [*x]"),
			"components/web/a.yaml:1: an alias in this document is inside its own anchor"},
		{"patch without an object, deep down",
			kustomization("resources: [base]") + file("base/kustomization.yaml", "components: [c]") +
				file("base/c/kustomization.yaml", "kind: Component\npatches: [{path: p.yaml}]") + file("base/c/p.yaml", configMap("a.b")),
			"components/web/base/c/p.yaml:1: the patch for ConfigMap/a.b matches no object"},
		{"old patch without an object", kustomization("patchesStrategicMerge: [a.yaml]") + a, "components/web/a.yaml:1: the patch for ConfigMap/a matches no object"},
		{"JSON patch on a missing path", kustomization("resources: [a.yaml]\npatches:\n- target: {name: a}\n  patch: |\n    - {op: add, path: /x/y, value: z}") + a,
			k + ":5: the patch cannot add /x/y: the object has no such path"},
		{"nothing to merge into", kustomization("configMapGenerator: [{name: a, behavior: merge}]"),
			k + ": there is no ConfigMap/a for the generator to merge into or replace"},
		{"replacement without a source", kustomization("replacements: [{source: {kind: Pod}, targets: [{select: {}}]}]"),
			k + ": no object matches the replacement source Pod/*"},
		{"replicas without a workload", kustomization("replicas: [{name: a, count: 1}]"), k + ": replicas names a, and there is no such workload"},
		{"patch without a name", kustomization("patches:\n- target: {kind: Pod}\n  patch: 'spec: {}'"), k + ":3: a strategic merge patch needs kind and metadata.name"},
		{"patch that is nearly JSON", kustomization("patches: [{patch: '[{op: remove}]'}]"), k + ":1: a patch that begins with [ must be JSON"},
		{"any other failure names the innermost kustomization",
			kustomization("resources: [base]") + file("base/kustomization.yaml", "resources: [c]") + file("base/c/kustomization.yaml", "{kind: Component, namespace: a}"),
			"components/web/base/kustomization.yaml: kustomize: expected kind != 'Component' for path 'components/web/base/c'"},

		{"an image name that panics", kustomization("resources: [deployment.yaml]\nimages: [{name: 'a('}]") + deployment,
			k + `:2: "a(" is not an image name or a regular expression`},
		{"a null target that panics", kustomization("resources: [a.yaml]\nreplacements: [{source: {name: a}, targets: [null]}]") + a,
			k + ":2: a replacement has an empty entry under targets"},
		{"any other panic", kustomization("resources: [a.yaml]\nreplacements: [{path: r.yaml}]") + a + file("r.yaml", "{source: {name: a}, targets: [null]}"),
			k + ": kustomize: crashed: runtime error: invalid memory address or nil pointer dereference"},
		{"input that makes Kustomize exit", kustomization("resources: [a.yaml]\nconfigMapGenerator: [{name: a, behavior: merge}]") +
			file("a.yaml", configMap("a")+`data: {"": x}`), k + ": kustomize: crashed: gave up in SetDataMap"},

		{"helmCharts", kustomization("namespace: a\nhelmCharts: [{name: a}]"), k + ":2: helmCharts is not enabled"},
		{"Helm as a plugin", kustomization("generators: [g.yaml]") + file("g.yaml", "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}}"),
			"components/web/g.yaml:1: HelmChartInflationGenerator is not run as a plugin"},
		{"other plugins", kustomization("generators: [g.yaml]") + file("g.yaml", "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}}"),
			"components/web/g.yaml:1: ksops is not a builtin plugin, and no other is run"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := mustRefuse(t, New(Options{}), repository(tt.archive), web(Values{}))
			if got.Message != tt.want {
				t.Errorf("got  %s\nwant %s", got.Message, tt.want)
			}
			if place, _, placed := strings.Cut(tt.want, ": "); placed && !strings.Contains(place, " ") && got.At.String() != place {
				t.Errorf("it is placed at %q, want %s", got.At, place)
			}
		})
	}
}

func TestCiphertextWithoutItsMetadataIsRefused(t *testing.T) {
	for at, archive := range map[string]string{
		"a.yaml:4": file("a.yaml", configMap("a")+"data: {k: '"+sealed+"'}\nsops: {version: 3.9.0}"),
		"b.yaml:1": file("b.yaml", "kind: "+sealed),
		"p.yaml:4": kustomization("patches: [{path: p.yaml}]") + file("p.yaml", configMap("a")+"data: {k: '"+sealed+"'}"),
		"a.env:2":  kustomization("secretGenerator: [{name: a, envs: [a.env]}]") + file("a.env", "\nK="+sealed),
		"key:1":    kustomization("secretGenerator: [{name: a, files: [key]}]") + file("key", `{"data": "`+sealed+`"}`),
	} {
		want := "components/web/" + at + ": this is SOPS ciphertext that cannot be decrypted here, and ciphertext is never applied"
		if got := mustRefuse(t, New(Options{}), repository(archive), web(Values{})).Message; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNoMessageHoldsASecret(t *testing.T) {
	const head = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	secret := file("s.yaml", head+"stringData: {k: swordfish}")
	generate := func(fields string) string { return kustomization("secretGenerator: [{name: s, " + fields + "}]") }
	patch := func(text string) string {
		return secret + kustomization("resources: [s.yaml]\npatches: [{target: {name: s}, patch: '"+text+"'}]")
	}
	for name, archive := range map[string]string{
		"literal without a key":   generate("literals: [swordfish]"),
		"literal beside a bad":    generate("literals: [a=swordfish, =b]"),
		"literal as a mapping":    generate("literals: [{a: swordfish}]"),
		"literal as a key":        generate("a=swordfish"),
		"literal under files":     generate("files: [a=swordfish]"),
		"literal under envs":      generate("envs: [a=swordfish]"),
		"literal twice":           generate("literals: [a=swordfish, a=swordfish]"),
		"literal, bad merge":      generate("behavior: merge, literals: [a=swordfish]"),
		"literal, wrong tag":      generate("literals: [!!int swordfish]"),
		"literal under null":      generate("literals: [{~: swordfish}]"),
		"env file in Latin-1":     generate("envs: [e]") + file("e", "a=swordfish\xe9"),
		"plugin literal":          kustomization("generators: ['{apiVersion: builtin, kind: SecretGenerator, metadata: {name: s}, literals: [swordfish]}']"),
		"plugin, wrong type":      kustomization("generators: ['{apiVersion: builtin, kind: SecretGenerator, metadata: {name: s}, type: [a], literals: [a=swordfish]}']"),
		"no name":                 file("s.yaml", "apiVersion: v1\nkind: Secret\nstringData: {k: swordfish}"),
		"value like an alias":     file("s.yaml", head+"stringData: {k: *swordfish}"),
		"value like a mapping":    file("s.yaml", head+"stringData: {k: {{swordfish}}}"),
		"value with a wrong tag":  file("s.yaml", head+"stringData: {k: !!int swordfish}"),
		"value after a separator": file("s.yaml", head+"--- swordfish\n"+head),
		"values under labels":     file("s.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: s, labels: [a]}\nstringData: {k: swordfish}") + kustomization("resources: [s.yaml]\ncommonLabels: {a: b}"),
		"patch of neither kind":   patch("stringData: {k: swordfish}"),
		"patch of the wrong form": patch("{kind: Secret, metadata: {name: s}, stringData: [swordfish]}"),
		"patch that tests":        patch(`[{"op": "test", "path": "/stringData/k", "value": "swordfish2"}]`),
		"patch with a bad op":     patch("- {op: put, path: /stringData/k, value: swordfish}"),
		"patch with no target":    secret + kustomization("resources: [s.yaml]\npatches: [{patch: '- {op: add, path: /stringData/k, value: swordfish}'}]"),
		"patch alone":             kustomization("patches: [{patch: '- {op: add, path: /stringData/k, value: swordfish}'}]"),
		"replacement into a value": secret + kustomization(
			"resources: [s.yaml]\nreplacements: [{source: {name: s, fieldPath: stringData.k, options: {delimiter: ',', index: 3}}, targets: [{select: {name: s}}]}]"),
		"field spec through a value": secret + kustomization("resources: [s.yaml]\nlabels: [{pairs: {a: b}, fields: [{path: stringData/k/x, create: true}]}]"),
	} {
		t.Run(name, func(t *testing.T) {
			got := mustRefuse(t, New(Options{}), repository(archive), web(Values{})).Error()
			if strings.Contains(got, "sword") || strings.Contains(got, base64.StdEncoding.EncodeToString([]byte("swordfish"))) {
				t.Errorf("the message holds the value: %s", got)
			}
			if !strings.HasPrefix(got, "components/web") {
				t.Errorf("the message names no file: %s", got)
			}
		})
	}
}

type unreadable struct{ fstest.MapFS }

func (unreadable) ReadFile(string) ([]byte, error) { return nil, fs.ErrPermission }

func TestOnlyFaultsInFilesAreErrors(t *testing.T) {
	tree, r := repository(file("a.yaml", configMap("a"))), New(Options{})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, cancelled := r.Render(ended, tree, web(Values{}))
	_, denied := r.Render(t.Context(), unreadable{tree}, web(Values{}))
	if !errors.Is(cancelled, context.Canceled) || !errors.Is(denied, fs.ErrPermission) {
		t.Errorf("Render() failed with %v and %v; want the context's error and the tree's", cancelled, denied)
	}
	if got := names(mustRender(t, r, tree, web(Values{}))); got != "a" {
		t.Errorf("afterwards it rendered %q, want a", got)
	}
}
