package render

import (
	"os"
	"slices"
	"testing"
)

func TestFolders(t *testing.T) {
	versions := file("1.9.0/a.yaml", configMap("nine")) + file("v1.10.0/a.yaml", configMap("ten")) +
		file("1.30/a.yaml", configMap("thirty")) + file("1.3/a.yaml", configMap("three")) + file("component.yaml", "stage: addons")
	tests := []struct {
		name, archive, root, path, version string
		want, wantErr                      string
	}{
		{name: "the version's folder", archive: versions, version: "1.9.0", want: "nine"},
		{name: "with a v", archive: versions, version: "1.10.0", want: "ten"},
		{name: "1.30 is not 1.3", archive: versions, version: "1.30", want: "thirty"},
		{name: "an absent version lists the others", archive: versions, version: "2.0.0",
			wantErr: "components/web has no folder for version 2.0.0; it has 1.30, v1.10.0, 1.9.0, 1.3"},
		{name: "no version lists them too", archive: versions,
			wantErr: "the component has no version, but components/web holds a folder for each: 1.30, v1.10.0, 1.9.0, 1.3"},
		{name: "a path never mixes versions", archive: versions, path: "components/web", version: "1.3",
			wantErr: "components/web holds a folder for each version: 1.30, v1.10.0, 1.9.0, 1.3"},
		{name: "a kustomization beside version folders is built", version: "2.0.0",
			archive: versions + kustomization("resources: [1.3/a.yaml]"), want: "three"},
		{name: "folders that only give an order are no versions", version: "1.0.0",
			archive: file("01/a.yaml", configMap("a")) + file("10-app/b.yaml", configMap("b")), want: "a b"},
		{name: "a path with placeholders", archive: versions, path: "components/web/v${upkeep.version}", version: "1.10.0", want: "ten"},
		{name: "an unknown placeholder in a path", archive: versions, path: "x/${upkeep.clutser}",
			wantErr: "path x/${upkeep.clutser}: unknown placeholder ${upkeep.clutser}; the nearest is ${upkeep.cluster}"},
		{name: "a fleet in a subfolder refers to files outside it", root: "fleet", want: "a",
			archive: file("/fleet/components/web/kustomization.yaml", "resources: [../../../shared/a.yaml]") + file("/shared/a.yaml", configMap("a"))},
		{name: "a path that leaves", archive: versions, path: "../x", wantErr: "../x is outside the repository"},
		{name: "an absolute path", archive: versions, path: "/components/web/1.3", wantErr: "the component's path is not a relative path"},
		{name: "a missing folder", archive: file("/README.md", ""), wantErr: "the folder components/web does not exist"},
		{name: "a file for a folder", archive: file("/components/web", ""), wantErr: "components/web is a file, where a folder is needed"},

		{name: "a plain folder", want: "a b c d e pre-f", archive: file("a.yaml", configMap("a")) + file("deep/er/b.yml", configMap("b")) +
			file("c.json", `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"}}`) +
			file("list.yaml", "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: d}}\n---\n"+configMap("e")) +
			file("sub/kustomization.yaml", "namePrefix: pre-\nresources: [f.yaml]") + file("sub/f.yaml", configMap("f")) + file("sub/unused.yaml", "x: y") +
			file("component.yaml", "prune: true") + file(".hidden.yaml", "x: y") + file(".github/x.yaml", "x: y") + file("README.md", "# web")},
		{name: "settings in a version's folder would be ignored", archive: versions + file("1.3/component.yaml", "prune: false"), version: "1.3",
			wantErr: "components/web/1.3/component.yaml: upkeep reads no settings from this folder"},
		{name: "and so would those in an overlay", path: "prod", archive: file("/prod/kustomization.yaml", "resources: []") + file("/prod/component.yml", "prune: false"),
			wantErr: "prod/component.yml: upkeep reads no settings from this folder"},
		{name: "a manifest may have that name", version: "1.0", want: "a b", archive: file("1.0/kustomization.yaml", "resources: [component.yaml]") +
			file("1.0/component.yaml", configMap("a")+"---\n"+configMap("b"))},
		{name: "and is not dropped from a subfolder", archive: file("deep/component.yaml", configMap("a")), want: "a"},
		{name: "a linked component keeps its settings", want: "a",
			archive: file("/components/web -> ../shared", "") + file("/shared/a.yaml", configMap("a")) + file("/shared/component.yaml", "prune: false")},
		{name: "odd names are files, not addresses", want: "a b",
			archive: file("git@host/org/a b=c.yaml", configMap("a")) + file("x..y/ü: #1.yaml", configMap("b"))},
		{name: "YAML that is no manifest", archive: file("values.yaml", "# chart\nreplicas: 2"),
			wantErr: "components/web/values.yaml:2: this is not a Kubernetes manifest: it has no kind"},
		{name: "no resources is a success", archive: kustomization("resources: []")},
		{name: "an empty file is a success", archive: "-- a.yaml --\n" + file("b.yaml", "# nothing\n---\n")},
		{name: "no manifests is a success", archive: file("component.yaml", "prune: true")},

		{name: "links and ../ are followed", want: "a b c",
			archive: kustomization("resources: [base, b.yaml, ../../shared/c.yaml]") + file("base -> ../../shared/deep/base", "") + file("b.yaml -> ../../shared/b.yaml", "") +
				file("/shared/deep/base/kustomization.yaml", "resources: [../a.yaml]") + file("/shared/deep/a.yaml", configMap("a")) +
				file("/shared/b.yaml", configMap("b")) + file("/shared/c.yaml", configMap("c"))},
		{name: "a version that links to another", archive: versions + file("1.9.1 -> 1.9.0", ""), version: "1.9.1", want: "nine"},
		{name: "a bad link in an unused folder is ignored", archive: versions + file("1.3/x.yaml -> /outside", ""), version: "1.9.0", want: "nine"},
		{name: "a link that leaves", archive: kustomization("resources: [a.yaml]") + file("a.yaml -> ../../../a.yaml", ""),
			wantErr: "components/web/kustomization.yaml:1: the link components/web/a.yaml leads out of the repository"},
		{name: "an absolute link", archive: file("a.yaml -> /outside/a.yaml", ""),
			wantErr: "the link components/web/a.yaml leads out of the repository"},
		{name: "../ that leaves", archive: kustomization("resources:\n- ../../../a.yaml"),
			wantErr: "components/web/kustomization.yaml:2: ../a.yaml is outside the repository"},
		{name: "an absolute file", archive: kustomization("configMapGenerator: [{name: a, files: [/repo/a]}]") + file("/a", ""),
			wantErr: "components/web/kustomization.yaml:1: /repo/a is outside the repository"},
		{name: "a checkout's .git is not in the repository",
			archive: kustomization("configMapGenerator: [{name: a, files: [../../.git/config]}]") + file("/.git/config", ""),
			wantErr: "components/web/kustomization.yaml:1: .git/config does not exist"},
		{name: "links in a loop", archive: file("a.yaml -> b.yaml", "") + file("b.yaml -> a.yaml", ""),
			wantErr: "the link components/web/a.yaml leads round in a loop"},
		{name: "a link to its own folder", archive: file("sub/up -> ..", ""),
			wantErr: "components/web/sub/up: this link leads round in a loop, back to components/web"},
		{name: "a dangling link", archive: file("base -> ../gone", ""), wantErr: "components/web/base: this link leads nowhere"},
		{name: "a dangling kustomization does not make a plain folder", archive: file("kustomization.yaml -> gone", "") + file("a.yaml", configMap("a")),
			wantErr: "components/web/kustomization.yaml: this link leads nowhere"},
		{name: "kustomizations in a loop", archive: kustomization("resources: [../db]") + file("/components/db/kustomization.yaml", "resources: [../web]"),
			wantErr: "components/db/kustomization.yaml:1: components/web includes itself"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tree := os.DirFS(checkout(t, repository(tt.archive)))
			req := Request{Root: tt.root, Component: "web", Path: tt.path, Values: Values{Version: tt.version}}
			if tt.wantErr != "" {
				if got := mustRefuse(t, New(Options{}), tree, req).Message; got != tt.wantErr {
					t.Errorf("got  %s\nwant %s", got, tt.wantErr)
				}
			} else if got := names(mustRender(t, New(Options{}), tree, req)); got != tt.want {
				t.Errorf("rendered %q, want %q", got, tt.want)
			}
		})
	}
}

func TestInputs(t *testing.T) {
	tests := []struct {
		name, archive string
		want          []string
	}{
		{"files read and links followed",
			kustomization("resources: [a.yaml]") + file("a.yaml -> ../../a.yaml", "") + file("/a.yaml", configMap("a")) + file("unused.yaml", ""),
			[]string{"a.yaml", "components/web/a.yaml", "components/web/kustomization.yaml"}},
		{"a plain folder itself", file("sub/a.yaml", configMap("a")), []string{"components/web", "components/web/sub/a.yaml"}},
		{"after a failure, what is missing too", file("/README.md", ""), []string{"components"}},
		{"after a failure, what was read", kustomization("resources: [a.yaml]"),
			[]string{"components/web/Kustomization", "components/web/a.yaml", "components/web/kustomization.yaml", "components/web/kustomization.yml"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			r := New(Options{})
			for _, pass := range []string{"cold", "cached"} {
				if out, _ := r.Render(t.Context(), repository(tt.archive), web(Values{})); !slices.Equal(out.Inputs, tt.want) {
					t.Errorf("%s: Inputs = %q, want %q", pass, out.Inputs, tt.want)
				}
			}
		})
	}
}
