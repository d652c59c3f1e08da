package reconcile_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/reconcile"
)

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, name, rest)
}

func deployment(name, selector, image string) string {
	return object("apps/v1", "Deployment", name, fmt.Sprintf(
		"spec: {selector: {matchLabels: {app: %s}}, template: {spec: {containers: [{name: main, image: %q}]}}}", selector, image))
}

func settings(name, value string) string {
	return object("v1", "ConfigMap", name, "data: {key: "+value+"}")
}

func job(image string) string {
	return object("batch/v1", "Job", "migrate", fmt.Sprintf("spec: {template: {spec: {containers: [{name: main, image: %q}]}}}", image))
}

var claim = object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce]}")

// twoClusters share web; only prod runs db.
func twoClusters() files {
	return files{
		"upkeep.yaml":                "releases: [1.32.3, 1.33.4]\n",
		"clusters/dev.yaml":          "components: {web: 1.0.0}\n",
		"clusters/prod.yaml":         "components: {web: 1.0.0, db: }\n",
		"components/web/web.yaml":    deployment("web", "web", "example.com/web:${upkeep.version}"),
		"components/db/db.yaml":      settings("db", "a") + job("example.com/db:1"),
		"components/db/claim.yaml":   claim,
		"components/unused/all.yaml": settings("unused", "a"),
	}
}

// told is what the forecasts say of blockers and impact.
func told(forecasts []reconcile.Forecast) (lines []string) {
	for _, f := range forecasts {
		words := slices.Clone(f.Plan.Notes)
		for _, b := range f.Plan.Blockers {
			words = append(words, string(b.Reason))
		}
		for _, b := range f.Inherited {
			words = append(words, "inherited "+string(b.Reason))
		}
		for _, c := range f.Impact.Changes {
			words = append(words, strings.TrimSpace(fmt.Sprint(c.Effect, " ", c.Kind, " ", c.Name, " ", strings.Join(c.Fields, ","))))
		}
		for _, name := range f.Impact.Unknown {
			words = append(words, "unknown "+name)
		}
		for _, d := range f.Impact.Drains {
			words = append(words, fmt.Sprintf("%s %dx", d.Subject, d.Times))
		}
		lines = append(lines, f.Name+": "+strings.Join(words, "; "))
	}
	return lines
}

func wantTold(t *testing.T, forecasts []reconcile.Forecast, want ...string) {
	t.Helper()
	if got := told(forecasts); !slices.Equal(got, want) {
		t.Errorf("the forecasts say:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestWhatAChangeDoes(t *testing.T) {
	const driven = "\ncontrolPlane: {driver: command, command: [up]}\npools: {workers: {selector: worker, driver: node-command, command: [up]}}\n"
	tests := []struct {
		name           string
		merged, change files
		want           []string
	}{
		{name: "nothing"},
		{name: "a file that no cluster reads", change: files{"README.md": "Hello", "components/unused/all.yaml": settings("unused", "b")}},
		{name: "a comment in a cluster's file", change: files{"clusters/dev.yaml": "# Note\ncomponents: {web: v1.0.0}\n"}},
		{name: "a release that no cluster is bound for", change: files{"upkeep.yaml": "releases: [1.32.3, 1.33.4, 1.34.3]\n"}},
		{name: "a bump touches its cluster alone", change: files{"clusters/dev.yaml": "components: {web: 1.1.0}\n"},
			want: []string{"dev: Rolled Deployment web"}},
		{name: "a shared file touches all that read it", change: files{"components/web/more.yaml": settings("more", "a")},
			want: []string{"dev: Created ConfigMap more", "prod: Created ConfigMap more"}},
		{name: "a Job is replaced, and a ConfigMap changes in place", change: files{"components/db/db.yaml": settings("db", "b") + job("example.com/db:2")},
			want: []string{"prod: Updated ConfigMap db; Replaced Job migrate spec.template"}},
		{name: "an old fault elsewhere hides no deletion", merged: files{"components/web/bad.yaml": "kind: ["}, change: files{"components/db/claim.yaml": ""},
			want: []string{"prod: UnsafePrune; inherited RenderFailed; Deleted PersistentVolumeClaim data"}},
		{name: "a selector cannot change", change: files{"components/web/web.yaml": deployment("web", "other", "example.com/web:1.0.0")},
			want: []string{"dev: Refused Deployment web spec.selector", "prod: Refused Deployment web spec.selector"}},
		{name: "deleting a claim is blocked", change: files{"components/db/claim.yaml": ""},
			want: []string{"prod: UnsafePrune; Deleted PersistentVolumeClaim data"}},
		{name: "and so is removing its component", change: files{"clusters/prod.yaml": "components: {web: 1.0.0}\n", "components/db": ""},
			want: []string{"prod: UnsafePrune; Deleted ConfigMap db; Deleted PersistentVolumeClaim data; Deleted Job migrate"}},
		{name: "unless it never prunes", merged: files{"components/db/component.yaml": "prune: false\n"}, change: files{"clusters/prod.yaml": "components: {web: 1.0.0}\n"},
			want: []string{"prod: Released ConfigMap db; Released PersistentVolumeClaim data; Released Job migrate"}},
		{name: "or the claim is marked to be kept",
			merged: files{"components/db/claim.yaml": strings.Replace(claim, "name: data", "name: data, annotations: {upkeep.sh/prune: disabled}", 1)},
			change: files{"components/db/claim.yaml": ""}, want: []string{"prod: Released PersistentVolumeClaim data"}},
		{name: "an object that moves to another component stays as it is",
			change: files{"components/db/claim.yaml": "", "components/data/claim.yaml": claim, "clusters/prod.yaml": "components: {web: 1.0.0, db: , data: }\n"},
			want:   []string{"prod: "}},
		{name: "a new cluster", change: files{"clusters/new.yaml": "components: {web: 1.0.0}\n"}, want: []string{"new: Created Deployment web"}},
		{name: "a cluster's file is deleted", change: files{"clusters/dev.yaml": ""},
			want: []string{"dev: its file is deleted: upkeep stops managing the cluster, and deletes nothing in it"}},
		{name: "an upgrade drains, and rolls what follows Kubernetes",
			merged: files{"clusters/dev.yaml": "kubernetes: 1.32.3\ncomponents: {web: kubernetes, cli: }" + driven, "components/cli/cli.yaml": deployment("cli", "cli", "example.com/cli:${upkeep.kubernetes}")},
			change: files{"clusters/dev.yaml": "kubernetes: 1.34.3\ncomponents: {web: kubernetes, cli: }" + driven},
			want:   []string{"dev: Rolled Deployment cli; Rolled Deployment web; pool/workers 1x"}},
		{name: "a tighter skew drains at each hop",
			change: files{"clusters/dev.yaml": "kubernetes: 1.34.3\nmaxKubeletSkew: 1\ncomponents: {web: 1.0.0}" + driven}, want: []string{"dev: pool/workers 2x"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			first := twoClusters()
			maps.Copy(first, tt.merged)
			c := newCheckout(t, first)
			c.settle("1.32.3")
			c.write(tt.change)
			wantTold(t, c.preview(reconcile.Question{Base: "main"}), tt.want...)

			// Without a base, what runs is found in the history, however far back.
			for range 2 {
				c.commit(nil)
				all := told(c.preview(reconcile.Question{}))
				for _, line := range tt.want {
					if !slices.Contains(all, line) && !strings.Contains(line, "its file is deleted") && !strings.Contains(line, "inherited") {
						t.Errorf("without a base, %q lacks %q", all, line)
					}
				}
			}
		})
	}
}

func TestOnlyWhatTheChangeBringsBlocksIt(t *testing.T) {
	c := newCheckout(t, twoClusters())
	c.settle("1.32.3")
	c.commit(files{"components/db/db.yaml": "kind: [", "clusters/dev.yaml": "pasued: true\n"})

	c.write(files{"clusters/prod.yaml": "components: {web: 1.1.0, db: }\n", "clusters/dev.yaml": "# The fault moves down.\npasued: true\n"})
	wantTold(t, c.preview(reconcile.Question{Base: "main"}), "dev: its files are invalid, so nothing that this change does to it could be checked; inherited InvalidConfig",
		"prod: inherited RenderFailed; Rolled Deployment web")

	c.write(files{"clusters/prod.yaml": "components: {web: 1.0.0, db: , absent: }\n", "clusters/dev.yaml": "pasued: true\nlables: {}\n"})
	wantTold(t, c.preview(reconcile.Question{Base: "main"}), "dev: InvalidConfig; inherited InvalidConfig", "prod: RenderFailed; inherited RenderFailed")
}

func TestABranchThatHasFallenBehind(t *testing.T) {
	c := newCheckout(t, twoClusters())
	c.settle("1.32.3")
	c.git("tag", "-a", "-m", "Start", "start")
	c.git("branch", "bump")
	c.commit(files{"clusters/prod.yaml": "components: {web: 2.0.0, db: }\n"})
	c.settle("1.34.3")
	c.git("switch", "-q", "bump")
	c.commit(files{"clusters/dev.yaml": "kubernetes: 1.33.4\ncontrolPlane: {driver: kubeadm}\ncomponents: {web: 1.0.0}\n"})

	// Prod's bump is not the branch's doing, and dev has gone past 1.33 meanwhile.
	forecasts := c.preview(reconcile.Question{Base: "main"})
	if got := told(forecasts); len(got) != 1 || !strings.HasPrefix(got[0], "dev: Downgrade") {
		t.Errorf("the forecasts say %q, want dev's Downgrade alone", got)
	}

	clone := checkout{t, filepath.Join(t.TempDir(), "clone")}
	c.git("clone", "-q", c.dir, clone.dir)
	clone.git("switch", "-q", "--detach")
	clone.git("gc", "-q")
	tree := checkout{t, filepath.Join(t.TempDir(), "tree")}
	clone.git("worktree", "add", "-q", "--detach", tree.dir)
	for _, base := range []string{"main", "origin/main", "refs/remotes/origin/main", c.git("rev-parse", "--short", "main")} {
		wantTold(t, clone.preview(reconcile.Question{Base: base}), told(forecasts)...)
		wantTold(t, tree.preview(reconcile.Question{Base: base}), told(forecasts)...)
	}
	for _, base := range []string{"start", "HEAD~1", "HEAD^"} {
		wantTold(t, clone.preview(reconcile.Question{Base: base}), "dev: control-plane 1x; pool/unassigned 1x")
	}
	for _, base := range []string{"mian", "HEAD~9", "main@{1}", "main:clusters", "^", "-"} {
		if _, err := reconcile.Preview(t.Context(), clone.options(), reconcile.Question{Base: base}); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("no branch, tag or commit %q", base)) {
			t.Errorf("--base %s gave %v", base, err)
		}
	}
}

func TestWhatTheBaseHasDoneSinceIsNotUndone(t *testing.T) {
	c := newCheckout(t, twoClusters())
	c.settle("1.32.3")
	c.git("branch", "bump")
	c.commit(files{"clusters/dev.yaml": "components: {web: 1.0.0, db: }\n"})
	c.settle("1.32.3")
	c.git("switch", "-q", "bump")
	c.write(files{"clusters/dev.yaml": "components: {web: 1.1.0}\n"})
	wantTold(t, c.preview(reconcile.Question{Base: "main"}),
		"dev: main has changed this cluster since the branch began; merge or rebase to see the two together; Rolled Deployment web")
}

func TestAPartialFixPasses(t *testing.T) {
	budgets := func(old int) (text string) {
		for i := range 12 {
			text += object(map[bool]string{true: "policy/v1beta1", false: "policy/v1"}[i >= 12-old], "PodDisruptionBudget", fmt.Sprint("b", i), "")
		}
		return text
	}
	c := newCheckout(t, twoClusters())
	c.settle("1.32.3")
	c.commit(files{"components/db/budgets.yaml": budgets(11)})
	for old, brings := range map[int]int{10: 0, 11: 0, 12: 1} {
		c.write(files{"components/db/budgets.yaml": "", "components/db/moved.yaml": budgets(old)})
		if got := c.preview(reconcile.Question{Base: "main"})[0].Plan.Blockers; len(got) != brings {
			t.Errorf("with %d old budgets the change brings %v", old, got)
		}
	}
}

func TestARevertDeletesWhatTheFailedBumpMade(t *testing.T) {
	c := newCheckout(t, twoClusters())
	c.settle("1.32.3")
	healthy := c.git("rev-parse", "HEAD~")
	c.commit(files{"components/web/shop.yaml": object("v1", "Namespace", "shop", ""), "components/web/web.yaml": deployment("web", "web", "example.com/bad:1")})
	c.commit(files{"status/dev.yaml": strings.Replace(c.git("show", "HEAD:status/dev.yaml"), healthy, c.git("rev-parse", "HEAD"), 1) +
		"\nfailures: [{subject: component/web, reason: Unhealthy}]\n"})
	c.git("revert", "--no-commit", "HEAD~")
	wantTold(t, c.preview(reconcile.Question{Base: "main"}), "dev: UnsafePrune; Rolled Deployment web; Deleted Namespace shop", "prod: ")
}

func TestASparseStatusGivesNoFalseAssurance(t *testing.T) {
	const pools = "kubernetes: 1.34.3\nreleases: [1.33.4]\npools: {workers: {selector: worker, driver: kubeadm%s}}\n"
	for _, tt := range []struct{ status, hold, want, unchecked string }{
		{"", "", "prod: unknown control-plane", "MissingRelease"},
		{"kubernetes: {observed: 1.32.3}", "", "prod: unknown pool/workers", "KubeletSkew"},
		{"kubernetes: {observed: 1.32.3}", ", version: 1.30.1", "prod: KubeletSkew; unknown pool/workers", "KubeletSkew"},
	} {
		forecasts := newCheckout(t, files{"clusters/prod.yaml": fmt.Sprintf(pools, tt.hold), "status/prod.yaml": tt.status}).preview(reconcile.Question{})
		if wantTold(t, forecasts, tt.want); !strings.Contains(fmt.Sprint(forecasts[0].Plan.Unchecked), tt.unchecked) {
			t.Errorf("%s: unchecked are %v, without %s", tt.want, forecasts[0].Plan.Unchecked, tt.unchecked)
		}
	}
}

func TestACheckoutWithCRLFIsNoChange(t *testing.T) {
	c := newCheckout(t, twoClusters())
	c.settle("1.32.3")
	clone := checkout{t, filepath.Join(t.TempDir(), "clone")}
	c.git("clone", "-q", "-c", "core.autocrlf=true", c.dir, clone.dir)
	wantTold(t, clone.preview(reconcile.Question{Base: "main"}))
	for _, f := range clone.preview(reconcile.Question{}) {
		if len(f.Plan.Steps) > 0 {
			t.Errorf("%s has the steps %v", f.Name, f.Plan.Steps)
		}
	}
}

func TestAMistypedComponentGetsTheNearestName(t *testing.T) {
	c := newCheckout(t, twoClusters())
	c.write(files{"clusters/dev.yaml": "components: {wbe: 1.0.0}"})
	if remedy := c.preview(reconcile.Question{})[0].Plan.Blockers[0].Remedy; !strings.HasPrefix(remedy, `did you mean "web"?`) {
		t.Errorf("the remedy is %q", remedy)
	}
}

func TestMistypedSecretsAreMaskedToo(t *testing.T) {
	c := newCheckout(t, files{"clusters/dev.yaml": "components: {a: }", "components/a/all.yaml": object("v1", "Secret", "a, stringData: {p: hidden}", "") +
		object("v1", "secret", "b", "stringData: {p: hidden}") + object("v1", "Secret", "c", "stringData: {p:hidden}") +
		object("example.com/v1", "Bundle", "d", "spec: {items: [{kind: Secret, data: {p: hidden}}], ref: {kind: Secret, name: shown}}")})
	changes := c.preview(reconcile.Question{})[0].Impact.Changes
	if text, _ := json.Marshal(changes); len(changes) != 4 || strings.Contains(string(text), "hidden") || !strings.Contains(string(text), "shown") {
		t.Errorf("the changes are %s", text)
	}
}

func TestWithoutHistoryTheImpactIsUnknown(t *testing.T) {
	c := newCheckout(t, twoClusters())
	c.settle("1.32.3")
	c.write(files{".git": "", "components/db/claim.yaml": "", "clusters/dev.yaml": "components: {web: 1.1.0}\n"})
	forecasts := c.preview(reconcile.Question{})
	wantTold(t, forecasts, "dev: Rolled Deployment web", "prod: unknown db")
	if !slices.Contains(forecasts[1].Plan.Unchecked, "UnsafePrune") || slices.Contains(forecasts[0].Plan.Unchecked, "UnsafePrune") {
		t.Errorf("unchecked are %v and %v; want UnsafePrune for prod alone", forecasts[0].Plan.Unchecked, forecasts[1].Plan.Unchecked)
	}
	if _, err := reconcile.Preview(t.Context(), c.options(), reconcile.Question{Base: "main"}); err == nil || !strings.Contains(err.Error(), "not in a Git repository") {
		t.Errorf("--base gave %v", err)
	}
}

func TestSecretsAreMasked(t *testing.T) {
	secret := func(rest string) files {
		return files{"components/db/secret.yaml": object("v1", "Secret", "login", rest)}
	}
	first := twoClusters()
	maps.Copy(first, secret("stringData: {user: hidden-a, pin: hidden-b, old: hidden-c}"))
	c := newCheckout(t, first)
	c.settle("1.32.3")
	c.write(secret("stringData: {user: hidden-a, pin: 987654321, new: [hidden-d]}\ndatas: hidden-e"))

	change := c.preview(reconcile.Question{Base: "main"})[0].Impact.Changes[0]
	got, _ := json.Marshal([]any{change.Before.Object["stringData"], change.After.Object["stringData"], change.After.Object["datas"]})
	if want := `[{"old":"***","pin":"*** (before)","user":"***"},{"new":"***","pin":"*** (after)","user":"***"},"***"]`; string(got) != want {
		t.Errorf("the Secret shows as %s, want %s", got, want)
	}
}

// BenchmarkCheckOneBump is "upkeep check --base" with an empty cache. No two of
// its 2,000 renders are alike, since each names its cluster.
func BenchmarkCheckOneBump(b *testing.B) {
	fleet, wanted := files{}, "components:\n"
	for i := range 20 {
		name := fmt.Sprintf("app-%02d", i)
		wanted += "  " + name + ": 1.0.0\n"
		fleet["components/"+name+"/kustomization.yaml"] = "resources: [app.yaml, service.yaml, settings.yaml]\nnamespace: " + name + "\n"
		fleet["components/"+name+"/app.yaml"] = deployment(name, name, "example.com/"+name+":${upkeep.version}")
		fleet["components/"+name+"/service.yaml"] = object("v1", "Service", name, "spec: {ports: [{port: 80}]}")
		fleet["components/"+name+"/settings.yaml"] = settings(name, `"${upkeep.cluster}"`)
	}
	for i := range 100 {
		fleet[fmt.Sprintf("clusters/c%03d.yaml", i)] = wanted
	}
	c := newCheckout(b, fleet)
	c.settle("1.34.3")
	c.write(files{"clusters/c042.yaml": strings.Replace(wanted, "app-07: 1.0.0", "app-07: 1.1.0", 1)})
	for b.Loop() {
		if got := told(c.preview(reconcile.Question{Base: "main"})); !slices.Equal(got, []string{"c042: Rolled Deployment app-07"}) {
			b.Fatalf("the forecasts say %q", got)
		}
	}
}
