package render

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"
)

// repository makes a tree from a txtar archive. Names are in components/web
// unless they begin with a slash, and "NAME -> TARGET" is a link.
func repository(archive string) fstest.MapFS {
	tree := fstest.MapFS{}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		name, rooted := strings.CutPrefix(f.Name, "/")
		if !rooted {
			name = "components/web/" + name
		}
		if link, target, ok := strings.Cut(name, " -> "); ok {
			tree[link] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		} else {
			tree[name] = &fstest.MapFile{Data: f.Data}
		}
	}
	return tree
}

// checkout writes a tree to disk.
func checkout(t testing.TB, tree fs.FS) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

// file is one entry of an archive.
func file(name, content string) string { return "-- " + name + " --\n" + content + "\n" }

func kustomization(content string) string { return file("kustomization.yaml", content) }

func web(values Values) Request { return Request{Root: ".", Component: "web", Values: values} }

func mustRender(t testing.TB, r *Renderer, tree fs.FS, req Request) Output {
	t.Helper()
	out, err := r.Render(t.Context(), tree, req)
	if err != nil {
		t.Fatalf("Render() failed: %v", err)
	}
	return out
}

func mustRefuse(t testing.TB, r *Renderer, tree fs.FS, req Request) *Error {
	t.Helper()
	out, err := r.Render(t.Context(), tree, req)
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("Render() = %v, %v; want an *Error", names(out), err)
	}
	if refusal.Remedy == "" || strings.Contains(refusal.Error(), "\n") || len(out.Objects) > 0 {
		t.Errorf("Render() = %v, %q; want no objects, and one line with a remedy", names(out), refusal)
	}
	return refusal
}

func names(out Output) string {
	var all []string
	for _, o := range out.Objects {
		all = append(all, o.GetName())
	}
	return strings.Join(all, " ")
}

func written(t testing.TB, out Output) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, out.Objects); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("this test needs %s on PATH", name)
	}
	return path
}

func kustomizeBuild(t testing.TB, dir ...string) string {
	t.Helper()
	return run(t, "", "kustomize", "build", "--enable-helm", "--load-restrictor=LoadRestrictionsNone", filepath.Join(dir...))
}

// run returns a program's output. It sees none of the user's own settings.
func run(t testing.TB, dir, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program(t, name), args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "SOPS_AGE_KEY=" + identity.String()}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, &stderr)
	}
	return string(out)
}

const deployment = `-- deployment.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  template:
    spec:
      containers:
      - {name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}
      - {name: proxy, image: proxy}
`
