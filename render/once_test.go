package render

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// commit is a tree that knows its blob IDs, and counts the files read.
type commit struct {
	fstest.MapFS
	reads atomic.Int32
}

func (c *commit) BlobID(name string) (string, error) { return inputs.BlobID(c.MapFS[name].Data), nil }

func (c *commit) ReadFile(name string) ([]byte, error) {
	c.reads.Add(1)
	return c.MapFS.ReadFile(name)
}

const shared = `
-- kustomization.yaml --
resources: [a.yaml]
-- a.yaml --
# ${upkeep.cluster}
{apiVersion: v1, kind: ConfigMap, metadata: {name: "${upkeep.vars.name}-${upkeep.minor}"}, count: 1}
`

func cluster(n int) Request {
	return web(Values{Cluster: fmt.Sprint("c", n), Version: fmt.Sprint("1.2.", n), Vars: map[string]string{"name": "a", "unused": fmt.Sprint(n)}})
}

func TestAThousandClustersShareOneBuild(t *testing.T) {
	r, tree := New(Options{}), repository(shared)
	outputs := make([]Output, 1000)
	var all sync.WaitGroup
	for i := range outputs {
		all.Go(func() { outputs[i], _ = r.Render(t.Context(), tree, cluster(i)) })
	}
	all.Wait()
	// A second build would have made a second map.
	identity := func(o Output) uintptr { return reflect.ValueOf(o.Objects[0].Object).Pointer() }
	for i, out := range outputs {
		if names(out) != "a-1.2" || out.Source != outputs[0].Source || identity(out) != identity(outputs[0]) {
			t.Fatalf("cluster %d got %q from a build of its own", i, names(out))
		}
	}
}

func TestSourceIsStable(t *testing.T) {
	// Status files hold this digest: if it changes, every component looks edited.
	const want = "8bf7e0cc9380a69af66d37763ed3be6bbfb10678d4173f3f712b834996812a89"
	dir := checkout(t, repository(shared+file("README.md", "untracked")))
	for _, tree := range []fs.FS{&commit{MapFS: repository(shared)}, os.DirFS(dir)} {
		if got := mustRender(t, New(Options{}), tree, cluster(1)).Source; got != want {
			t.Errorf("Source of a %T = %s, want %s", tree, got, want)
		}
	}
}

func TestEveryInputIsInTheKey(t *testing.T) {
	named := func(name string) Values { return Values{Version: "1.0.0", Vars: map[string]string{"name": name}} }
	a, b := file("a.yaml", configMap("${upkeep.vars.name}")), file("sub/b.yaml", configMap("b"))
	targets := file("/x.yaml", configMap("x")) + file("/y.yaml", configMap("y1"))
	tests := []struct {
		name, before, after, value, want string
	}{
		{"a value", a, a, "z", "z"},
		{"a file's content", a, file("a.yaml", configMap("c")), "a", "c"},
		{"a new file", a + b, a + b + file("sub/c.yaml", configMap("c")), "a", "a b c"},
		{"a deleted file", a + b, a, "a", "a"},
		{"a kustomization that was absent", a + b, a + b + file("sub/Kustomization", "resources: []"), "a", "a"},
		{"a version folder that was absent", a, a + file("1.0.0/c.yaml", configMap("c")), "a", "c"},
		{"a link's target", targets + file("l.yaml -> ../../x.yaml", ""), targets + file("l.yaml -> ../../y.yaml", ""), "a", "y1"},
		{"a file that became a link", targets + a, targets + file("a.yaml -> ../../x.yaml", ""), "a", "x"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			options := Options{CacheDir: t.TempDir()}
			r := New(options)
			before := mustRender(t, r, &commit{MapFS: repository(tt.before)}, web(named("a")))
			for _, r := range []*Renderer{New(options), r} {
				after := mustRender(t, r, &commit{MapFS: repository(tt.after)}, web(named(tt.value)))
				if names(after) != tt.want || after.Source == before.Source {
					t.Errorf("rendered %q from source %s, want %q from another source than %s", names(after), after.Source, tt.want, before.Source)
				}
			}
		})
	}
}

func TestDiskCache(t *testing.T) {
	options := Options{CacheDir: filepath.Join(t.TempDir(), "cache")}
	want := mustRender(t, New(options), repository(shared), cluster(1))
	check := func(when string, wantReads int32) {
		t.Helper()
		tree := &commit{MapFS: repository(shared + file("/status/c1.yaml", when))}
		if got := mustRender(t, New(options), tree, cluster(2)); !reflect.DeepEqual(got, want) || tree.reads.Load() != wantReads {
			t.Errorf("%s: got %+v after %d reads, want %+v after %d", when, got, tree.reads.Load(), want, wantReads)
		}
	}
	check("kept", 0)

	files, _ := filepath.Glob(filepath.Join(options.CacheDir, "render", "*"))
	for _, name := range append([]string{options.CacheDir, filepath.Join(options.CacheDir, "render")}, files...) {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
	for when, damage := range map[string]func(string) string{
		"emptied":   func(string) string { return "" },
		"truncated": func(s string) string { return s[:len(s)-1] },
		"edited":    strings.NewReplacer("a-1.2", "b-1.2").Replace,
	} {
		for _, name := range files {
			content, _ := os.ReadFile(name)
			if err := os.WriteFile(name, []byte(damage(string(content))), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		check(when, 2)
		check("mended", 0)
	}
	if err := os.RemoveAll(options.CacheDir); err != nil {
		t.Fatal(err)
	}
	check("deleted", 2)
	options.CacheDir = files[0]
	check("not a folder", 2)
}

func TestAFailedBuildIsNotRepeated(t *testing.T) {
	options, archive := Options{CacheDir: t.TempDir()}, kustomization("replicas: [{name: a, count: 1}]")
	want := mustRefuse(t, New(options), repository(archive), web(Values{}))
	tree := &commit{MapFS: repository(archive)}
	if got := mustRefuse(t, New(options), tree, web(Values{})); *got != *want || tree.reads.Load() > 0 {
		t.Errorf("got %v after %d reads, want %v after none", got, tree.reads.Load(), want)
	}
}

func benchmarkRender(b *testing.B, tree fs.FS, req Request) {
	options := Options{CacheDir: b.TempDir()}
	warm := New(options)
	mustRender(b, warm, tree, req)
	for _, mode := range []struct {
		name     string
		renderer func() *Renderer
	}{
		{"cold", func() *Renderer { return New(Options{}) }},
		{"disk", func() *Renderer { return New(options) }},
		{"memory", func() *Renderer { return warm }},
	} {
		b.Run(mode.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustRender(b, mode.renderer(), tree, req)
			}
		})
	}
}

func BenchmarkFiftyConfigMaps(b *testing.B) {
	var archive strings.Builder
	for i := range 50 {
		archive.WriteString(file(fmt.Sprint(i, ".yaml"), configMap(fmt.Sprint("c", i))+"data: {version: ${upkeep.version}}"))
	}
	benchmarkRender(b, os.DirFS(checkout(b, repository(archive.String()))), cluster(1))
}

func BenchmarkKubePrometheus(b *testing.B) {
	root, _ := upstreamTrees(b)
	benchmarkRender(b, os.DirFS(root), Request{Root: ".", Path: "kube-prometheus/v0.18.0"})
}
