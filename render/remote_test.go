package render

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestURLsAreRefusedWithoutARequest(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()

	var archives []string
	for _, k := range []string{
		"resources: [URL]", "bases: [URL]", "components: [URL]", "Resources: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"patches: [{path: URL}]", "patchesStrategicMerge: [URL]", "patchesJson6902: [{path: URL}]", "replacements: [{path: URL}]",
		"configMapGenerator: [{name: a, files: [URL]}]", "configMapGenerator: [{name: a, env: URL}]",
		"secretGenerator: [{name: a, files: [k=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]",
		"generators: [URL]", "transformers: [URL]", "validators: [URL]", "resources: ['${upkeep.vars.url}']", "resources: [git::URL]",
	} {
		archives = append(archives, kustomization(k), kustomization("resources: [base]")+file("base/kustomization.yaml", k))
	}
	for _, fields := range []string{
		"PatchTransformer, path: URL", "PatchTransformer, PATH: URL", "PatchJson6902Transformer, path: URL", "PatchStrategicMergeTransformer, paths: [URL]",
		"ReplacementTransformer, replacements: [{path: URL}]", "ValueAddTransformer, targetFilePath: URL",
		"ConfigMapGenerator, files: [URL]", "SecretGenerator, envs: [URL]",
	} {
		config := "{apiVersion: builtin, metadata: {name: p}, kind: " + fields + "}"
		for _, list := range []string{"generators", "transformers", "validators"} {
			archives = append(archives,
				kustomization(list+": ['"+config+"']"),
				kustomization(list+": [p.yaml]")+file("p.yaml", config),
				kustomization(list+": [p.yaml]")+file("p.yaml", "{apiVersion: v1, kind: List, items: ["+config+"]}"),
				kustomization(list+": [p]")+file("p/kustomization.yaml", "resources: [p.yaml]")+file("p/p.yaml", config))
		}
	}
	archives = append(archives, kustomization("transformers: [p]")+
		file("p/p.yaml", "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: local.yaml}")+
		file("p/kustomization.yaml", "resources: [p.yaml]\npatches: [{target: {name: p}, patch: '- {op: add, path: /path, value: URL}'}]"))

	r, url := New(Options{}), server.URL+"/org/repo/a.yaml"
	for _, archive := range archives {
		tree := repository(strings.ReplaceAll(archive, "URL", url))
		got := mustRefuse(t, r, tree, web(Values{Vars: map[string]string{"url": url}}))
		if !strings.HasSuffix(got.Message, url+" is remote, and remote bases are not allowed") || !strings.Contains(got.Remedy, "--allow-remote-bases") {
			t.Errorf("%s gave: %v", archive, got)
		}
	}
	for _, address := range []string{"git@127.0.0.1:org/repo", "ssh://127.0.0.1:1/org/repo", "file://" + t.TempDir(), strings.ToUpper(url)} {
		if got := mustRefuse(t, r, repository(kustomization("resources: ['"+address+"']")), web(Values{})); !strings.Contains(got.Message, "not allowed") {
			t.Errorf("%s gave: %v", address, got)
		}
	}
	if n := requests.Load(); n > 0 {
		t.Errorf("the server got %d requests", n)
	}
}

func TestAURLAsDataIsNoRemoteBase(t *testing.T) {
	tree := repository(kustomization("configMapGenerator: [{name: a, literals: ['k=http://127.0.0.1:1/a']}]"))
	if got := written(t, mustRender(t, New(Options{}), tree, web(Values{}))); !strings.Contains(got, "k: http://127.0.0.1:1/a") {
		t.Errorf("got\n%s", got)
	}
}

func TestRemoteFiles(t *testing.T) {
	served, cache := t.TempDir(), t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	tree := repository(kustomization(fmt.Sprintf(
		"resources: [%[1]s/a.yaml]\nconfigMapGenerator: [{name: z, files: [%[1]s/a.yaml], options: {disableNameSuffixHash: true}}]", server.URL)))
	r := New(Options{AllowRemoteBases: true, CacheDir: cache})
	serve := func(name string) Output {
		if err := os.WriteFile(filepath.Join(served, "a.yaml"), []byte(configMap(name)), 0o600); err != nil {
			t.Fatal(err)
		}
		return mustRender(t, r, tree, web(Values{}))
	}
	one, two, again := serve("one"), serve("two"), serve("one")
	if names(one) != "one z" || names(two) != "two z" || one.Source == two.Source || one.Source != again.Source {
		t.Errorf("rendered %q from %s, %q from %s, and the first again from %s", names(one), one.Source, names(two), two.Source, again.Source)
	}
	if kept, _ := os.ReadDir(cache); len(kept) > 0 {
		t.Errorf("remote content was kept on disk: %v", kept)
	}

	gone := repository(kustomization("resources: ['" + strings.Replace(server.URL, "//", "//user:token@", 1) + "/gone.yaml?key=token']"))
	prefix := "components/web/kustomization.yaml:1: cannot fetch " + server.URL + "/gone.yaml: "
	if got, want := mustRefuse(t, r, gone, web(Values{})).Message, prefix+"the server answered 404 Not Found"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	server.Close()
	if got, want := mustRefuse(t, r, gone, web(Values{})).Message, prefix+"the connection failed"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestASilentServerEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	_, err := New(Options{AllowRemoteBases: true}).Render(ctx, repository(kustomization("resources: ["+server.URL+"/a.yaml]")), web(Values{}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("Render() failed with %v, want the context's error", err)
	}
}

func TestRemoteGitBases(t *testing.T) {
	git := program(t, "git")
	root := checkout(t, repository(
		file("/org/base.git/kustomization.yaml", "resources: [deploy]")+
			file("/org/base.git/deploy/kustomization.yaml", "resources: [../a.yaml]")+file("/org/base.git/a.yaml", configMap("one"))+
			file("/org/base.git/leaves/kustomization.yaml", "resources: [../../a.yaml]")))
	remote, temporary := filepath.Join(root, "org/base.git"), t.TempDir()
	run := func(args ...string) {
		cmd := exec.Command(git, append([]string{"-C", remote, "-c", "user.name=Platform team", "-c", "user.email=platform@example.com"}, args...)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	run("init")
	run("add", ".")
	run("commit", "-m", "Add the base")
	run("tag", "v1")
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: t.Output(),
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()
	t.Setenv("TMPDIR", temporary)

	r, url := New(Options{AllowRemoteBases: true}), server.URL+"/org/base.git"
	overlay := func(address string) string { return kustomization("namePrefix: p-\nresources: ['" + address + "']") }
	render := func(address string) Output { return mustRender(t, r, repository(overlay(address)), web(Values{})) }
	before := render(url)
	if err := os.WriteFile(filepath.Join(remote, "a.yaml"), []byte(configMap("two")), 0o600); err != nil {
		t.Fatal(err)
	}
	run("commit", "-am", "Rename the object")
	if after := render(url); names(before) != "p-one" || names(after) != "p-two" || before.Source == after.Source {
		t.Errorf("rendered %q from %s, then %q from %s", names(before), before.Source, names(after), after.Source)
	}
	for _, address := range []string{url + "//deploy?ref=v1", "git::" + url + "/deploy?ref=v1&timeout=90", "file://" + remote + "//deploy?ref=v1"} {
		if got := names(render(address)); got != "p-one" {
			t.Errorf("%s rendered %q, want p-one", address, got)
		}
	}
	for address, want := range map[string]string{
		url + "?ref=v9":  "components/web/kustomization.yaml:2: cannot fetch v9 of " + url + ": the repository, the ref or a submodule is missing, or access was refused",
		url + "//gone":   "components/web/kustomization.yaml:2: " + url + "//gone does not exist",
		url + "//leaves": url + "//leaves/kustomization.yaml:1: ../a.yaml is outside the repository",
	} {
		if got := mustRefuse(t, r, repository(overlay(address)), web(Values{})).Message; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("clones were left behind: %v", left)
	}
}
