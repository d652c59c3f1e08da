package render

import (
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"
)

// deprecated uses each old field where its turn among the others shows in the result.
const deprecated = deployment + `
-- base/kustomization.yaml --
configMapGenerator: [{name: settings, env: a.env}, {name: gone}]
-- base/a.env --
A=1
-- kustomization.yaml --
bases: [base]
resources: [deployment.yaml]
namePrefix: p-
namespace: ns
commonLabels: {app: web}
labels: [{pairs: {app: early, tier: front}}]
commonAnnotations: {note: a}
imageTags: [{name: patched, newTag: v2}]
replicas: [{name: web, count: 5}]
patchesStrategicMerge:
- old.yaml
- |
  {apiVersion: v1, kind: ConfigMap, metadata: {name: gone}, $patch: delete}
patches:
- patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {minReadySeconds: 2}}"
patchesJson6902:
- target: {group: apps, version: v1, kind: Deployment, name: web}
  patch: |
    - {op: replace, path: /metadata/labels/app, value: late}
    - {op: replace, path: /metadata/annotations/note, value: late}
    - {op: replace, path: /spec/replicas, value: 3}
    - {op: replace, path: /spec/template/spec/containers/0/image, value: patched}
-- old.yaml --
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {minReadySeconds: 1, paused: true}}
`

// ownSchema merges a custom resource's list by name, which the built-in schema would replace.
const ownSchema = `
-- schema.json --
{"definitions": {"v1.Widget": {"type": "object",
  "x-kubernetes-group-version-kind": [{"group": "example.com", "kind": "Widget", "version": "v1"}],
  "properties": {"parts": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}
-- widget.yaml --
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, parts: [{name: a}]}
-- patch.yaml --
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, parts: [{name: b}]}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: web, image: new}]}}}}
` + deployment

const widgets = "resources: [widget.yaml, deployment.yaml]\npatches: [{path: patch.yaml}]\n"

func TestOutputEqualsKustomize(t *testing.T) {
	for name, archive := range map[string]string{
		"deprecated fields": deprecated,
		"commonLabels with fields configured for labels": deployment + file("c.yaml", "labels: [{path: spec/extra, create: true}]") +
			kustomization("resources: [deployment.yaml]\nconfigurations: [c.yaml]\ncommonLabels: {a: b}"),
		"build metadata": strings.Replace(deprecated, "bases:", "buildMetadata: [originAnnotations, transformerAnnotations]\nbases:", 1),
		"origins":        strings.Replace(deprecated, "bases:", "buildMetadata: [originAnnotations]\nbases:", 1),
		"own schema":     ownSchema + kustomization(widgets+"openapi: {path: schema.json}"),
		"order as listed": file("z.yaml", configMap("z")) + file("a.yaml", configMap("a")) +
			kustomization("resources: [z.yaml, a.yaml]\nsortOptions: {order: fifo}"),
		"scalars and anchors": kustomization("resources: [a.yaml]") + file("a.yaml", configMap("a")+
			"x: &x {a: 1.0, b: 1e3, c: 0o17, d: 9007199254740993, e: 2026-01-02, f: yes, g: ~, h: 1.5, i: '<&>', j: "+strings.Repeat("long ", 40)+"}\ny: {<<: *x}"),
		"generators": deployment + file("a.env", "A=1\n# c\nB='2'") + file("x/data", "one") + file("y/data", "\xff\x00two") + kustomization(`
resources: [deployment.yaml]
configMapGenerator: [{name: settings, envs: [a.env], files: [x/data, other=y/data, kustomization.yaml], literals: ['C="3"']}]
secretGenerator: [{name: s, files: [y/data], type: example.com/custom}]`),
		"plugins inline, in files and in folders": deployment + `
-- kustomization.yaml --
resources: [deployment.yaml]
generators: [generator.yaml]
components: [component]
replacements: [{path: replacement.yaml}]
transformers:
- plugins
- "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: p-, fieldSpecs: [{path: metadata/name}]}"
-- generator.yaml --
{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: settings}, files: [ops.yaml], literals: [a=b]}
-- replacement.yaml --
{source: {kind: Deployment}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.a]}]}
-- component/kustomization.yaml --
{kind: Component, commonAnnotations: {from: component}}
-- ops.yaml --
- {op: replace, path: /spec/replicas, value: 7}
-- plugins/kustomization.yaml --
resources: [patch.yaml]
patches: [{target: {name: p}, patch: "- {op: replace, path: /path, value: ops.yaml}"}]
-- plugins/patch.yaml --
apiVersion: builtin
kind: PatchTransformer
metadata: {name: p, annotations: {config.kubernetes.io/local-config: "true"}}
target: {kind: Deployment}
path: replaced.yaml
`,
	} {
		t.Run(name, func(t *testing.T) {
			dir, cache := checkout(t, repository(archive)), t.TempDir()
			want := kustomizeBuild(t, dir, "components/web")
			for _, pass := range []string{"cold", "from disk"} {
				if got := written(t, mustRender(t, New(Options{CacheDir: cache}), os.DirFS(dir), web(Values{}))); got != want {
					t.Errorf("%s: got\n%s\nwant\n%s", pass, got, want)
				}
			}
		})
	}
}

// upstreamTrees reads the folders to build from the table in docs/testing.md.
func upstreamTrees(t testing.TB) (root string, dirs []string) {
	root = os.Getenv("UPKEEP_UPSTREAM")
	if root == "" {
		t.Skip("UPKEEP_UPSTREAM does not name a folder of upstream manifests")
	}
	page, err := os.ReadFile("../docs/testing.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)/TAG` \\|[^|]*\\|([^|]*)\\|").FindAllStringSubmatch(string(page), -1) {
		tags, err := os.ReadDir(filepath.Join(root, row[1]))
		if err != nil {
			t.Fatal(err)
		}
		for _, tag := range tags {
			for _, build := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row[2], -1) {
				if tag.IsDir() {
					dirs = append(dirs, filepath.Join(row[1], tag.Name(), build[1]))
				}
			}
		}
	}
	if len(dirs) == 0 {
		t.Fatal("the page lists no trees")
	}
	return root, dirs
}

func TestUpstreamEqualsKustomize(t *testing.T) {
	if os.Getenv("UPKEEP_TEST_ALL") != "1" {
		t.Skip("slow: set UPKEEP_TEST_ALL=1, as make test-all does")
	}
	root, dirs := upstreamTrees(t)
	r := New(Options{})
	for _, dir := range dirs {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			want := kustomizeBuild(t, root, dir)
			if got := written(t, mustRender(t, r, os.DirFS(root), Request{Root: ".", Path: dir})); got != want {
				t.Errorf("the output differs from kustomize's: %d bytes, want %d", len(got), len(want))
			}
		})
	}
}

func TestNoSchemaLeaksBetweenBuilds(t *testing.T) {
	builds := []struct {
		archive string
		parts   int
	}{
		{ownSchema + kustomization(widgets), 1},
		{ownSchema + kustomization(widgets+"openapi: {path: schema.json}"), 2},
		{ownSchema + kustomization(widgets+"components: [c]") + file("c/kustomization.yaml", "kind: Component\nopenapi: {path: ../schema.json}"), 2},
	}
	// Each has a Renderer of its own: nothing is cached, and the schema is shared all the same.
	build := func(i int) string {
		out, err := New(Options{}).Render(t.Context(), repository(builds[i].archive), web(Values{}))
		if err != nil {
			return err.Error()
		}
		return written(t, out)
	}
	var want []string
	for i, b := range builds {
		want = append(want, build(i))
		if _, parts, _ := strings.Cut(want[i], "parts:"); strings.Count(parts, "- name") != b.parts {
			t.Fatalf("build %d should have %d parts:\n%s", i, b.parts, want[i])
		}
	}
	var all sync.WaitGroup
	for n := range 12 {
		all.Go(func() {
			if i := n % len(builds); build(i) != want[i] {
				t.Errorf("build %d changed beside the others", i)
			}
		})
	}
	all.Wait()
	if got := build(0); got != want[0] || !strings.Contains(got, "name: proxy") {
		t.Errorf("afterwards, the built-in schema gave\n%s", got)
	}
}

func TestKustomizeIsQuiet(t *testing.T) {
	captured, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer captured.Close()
	stderr, logged := os.Stderr, log.Writer()
	defer func() { os.Stderr = stderr; log.SetOutput(logged) }()
	log.SetOutput(captured)

	// An unused var is logged. That vars are deprecated goes to standard error, and cannot be helped.
	unused := kustomization("resources: [a.yaml]\nvars: [{name: A, objref: {apiVersion: v1, kind: ConfigMap, name: a}}]") + file("a.yaml", configMap("a"))
	mustRender(t, New(Options{}), repository(unused), web(Values{}))
	os.Stderr = captured
	mustRender(t, New(Options{}), repository(deprecated), web(Values{}))
	log.Print("the program's own")

	if got, _ := os.ReadFile(captured.Name()); strings.Count(string(got), "\n") != 1 || !strings.HasSuffix(string(got), "the program's own\n") {
		t.Errorf("standard error holds %q, want only the program's own line", got)
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	clean := kustomization("resources:\n- a.yaml") + file("a.yaml", configMap("a")+"---\n"+configMap("${upkeep.cluster}")+"data:\n  k: |\n    ü\n    two")
	req := web(Values{Cluster: "b"})
	want := written(t, mustRender(t, New(Options{}), repository(clean), req))
	for name, save := range map[string]func(string) []byte{
		"CRLF": func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r\n")) },
		"CR":   func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r")) },
		"BOM":  func(s string) []byte { return fmt.Append(nil, "\ufeff", s) },
		"UTF-16": func(s string) []byte {
			b, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+s)))
			return b
		},
	} {
		tree := repository(clean)
		for _, f := range tree {
			f.Data = save(string(f.Data))
		}
		if got := written(t, mustRender(t, New(Options{}), tree, req)); got != want {
			t.Errorf("%s: got\n%swant\n%s", name, got, want)
		}
	}
}
