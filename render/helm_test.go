package render

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

var (
	chartYAML = file("charts/app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.2.0}")
	usesApp   = kustomization("helmCharts: [{name: app}]")
)

// chart is the chart app, with one template.
func chart(template string) string { return chartYAML + file("charts/app/templates/a.yaml", template) }

func holding(value string) string { return configMap("a") + "data:\n  k: |-\n    " + value + "\n" }

func withHelm() *Renderer { return New(Options{EnableHelm: true}) }

// fullChart has one of most things that a chart can.
const fullChart = `
-- charts/app/Chart.yaml --
apiVersion: v2
name: app
version: 1.2.0
appVersion: "3.0"
dependencies:
- {name: sub, version: 1.0.0, condition: sub.enabled}
- {name: sub, version: 1.0.0, alias: other, import-values: [{child: offered, parent: taken}]}
-- charts/app/values.yaml --
size: 1000000
list: [a, b]
map: {a: 1, b: {c: true}}
text: "{{ .Release.Name }} {{ include \"app.name\" . }}"
global: {region: eu}
sub: {enabled: true}
-- charts/app/values.schema.json --
{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"size": {"type": "integer"}}}
-- charts/app/.helmignore --
*.bak
-- charts/app/files/a.conf --
é <a> "b"
-- charts/app/files/b.bak --
-- charts/app/crds/widgets.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}}
-- charts/app/templates/NOTES.txt --
Thank you.
-- charts/app/templates/_helpers.tpl --
{{/* A comment. */}}
{{- define "app.name" -}}
  {{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | replace "_" "-" }}
{{- end }}
-- charts/app/templates/settings.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "app.name" . }}
  namespace: {{ .Release.Namespace }}
data:
  values: {{ toJson .Values | quote }}
  text: {{ tpl (default "" .Values.text) . | quote }}
  size: "{{ .Values.size }} {{ .Chart.AppVersion }} {{ .Release.Service }} {{ lookup "v1" "Secret" "a" "b" }}"
  {{- range $i, $item := .Values.list }}
  item-{{ $i }}: {{ $item }}
  {{- else }} {{/* none */}}
  {{- end }}
  {{- (.Files.Glob "files/*").AsConfig | nindent 2 }}
---
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "app.name" . }}
  annotations:
-- charts/app/charts/sub/Chart.yaml --
{apiVersion: v2, name: sub, version: 1.0.0}
-- charts/app/charts/sub/values.yaml --
offered: {a: b}
-- charts/app/charts/sub/templates/a.yaml --
apiVersion: v1
kind: Service
metadata: {name: "{{ .Release.Name }}-{{ .Chart.Name }}-{{ .Values.global.region }}", namespace: "{{ .Release.Namespace }}"}
-- mine.yaml --
map: {b: {d: 2}}
list: [c]
sub: {enabled: false}
-- more.yaml --
map: {a: null}
size: 7
`

func TestChartsRenderAsWithTheHelmProgram(t *testing.T) {
	t.Parallel()
	program(t, "helm")
	const inline = "valuesInline: {list: [d], map: {e: f}}"
	for name, files := range map[string]string{
		"defaults":          usesApp,
		"layers of values":  kustomization("helmCharts: [{name: app, releaseName: r, namespace: ns, includeCRDs: true, valuesFile: mine.yaml, additionalValuesFiles: [more.yaml], " + inline + "}]"),
		"merge":             kustomization("helmCharts: [{name: app, valuesMerge: merge, " + inline + "}]"),
		"replace":           kustomization("helmCharts: [{name: app, valuesMerge: replace, valuesFile: mine.yaml, " + inline + "}]"),
		"patched and named": kustomization("namespace: ns\nnamePrefix: x-\nhelmCharts: [{name: app}]\npatches: [{target: {kind: Service}, patch: '[{\"op\": \"add\", \"path\": \"/spec\", \"value\": {}}]'}]"),
		"a base in two namespaces": kustomization("resources: [one, two]") + file("base/kustomization.yaml", "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: app}]") +
			file("one/kustomization.yaml", "namespace: one\nresources: [../base]") + file("two/kustomization.yaml", "namespace: two\nnameSuffix: '-2'\nresources: [../base]"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tree := repository(fullChart + files)
			out := mustRender(t, withHelm(), tree, web(Values{}))
			same(t, written(t, out), kustomizeBuild(t, checkout(t, tree), "components/web"))
			if out.Reveal != nil || out.UsesKubernetes {
				t.Errorf("Reveal is %v and UsesKubernetes %t; want neither", out.Reveal, out.UsesKubernetes)
			}
		})
	}
}

func TestAChartIsRenderedForTheStepsKubernetes(t *testing.T) {
	tree := repository(usesApp + chart(holding(`{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "flowcontrol.apiserver.k8s.io/v1beta3" }} `+
		`{{ .Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass" }} {{ .Capabilities.APIVersions.Has "apiextensions.k8s.io/v1" }} {{ .Capabilities.APIVersions.Has "policy/v1beta1" }}`)))
	r := withHelm()
	for version, want := range map[string]string{"1.24.0": "v1.24.0 false false true true", "1.31.4": "v1.31.4 true false true false", "1.34.3-eks-1": "v1.34.3 false true true false"} {
		out := mustRender(t, r, tree, web(Values{Kubernetes: version}))
		same(t, fmt.Sprint(text(out, 0, "data", "k"), " ", out.UsesKubernetes), want+" true")
	}
	if !mustRefuse(t, r, tree, web(Values{})).NeedsKubernetes {
		t.Error("it does not ask for the cluster's version")
	}
	tree["components/web/charts/app/Chart.yaml"].Data = []byte("{apiVersion: v2, name: app, version: 1.2.0, kubeVersion: <1.34.0-0}")
	same(t, mustRefuse(t, r, tree, web(Values{Kubernetes: "1.34.3"})).Message, "components/web/charts/app/Chart.yaml: the chart needs Kubernetes <1.34.0-0, not 1.34.3")
}

func TestAnObjectWithoutANamespaceGetsTheReleases(t *testing.T) {
	files, r := chart(holding("{{ .Release.Namespace }}")), withHelm()
	for entry, want := range map[string]string{"{name: app}": " shop", "{name: app, namespace: own}": "own own"} {
		out := mustRender(t, r, repository(files+kustomization("helmCharts: ["+entry+"]")), web(Values{Namespace: "shop"}))
		same(t, out.Objects[0].GetNamespace()+" "+text(out, 0, "data", "k"), want)
	}
}

func TestHooksAreSaidInUpkeepsTerms(t *testing.T) {
	hook := func(kind, name, annotations string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {%s}}, spec: {}}\n", kind, name, annotations)
	}
	files := chart(hook("Pod", "test", "helm.sh/hook: test") + hook("Pod", "cleanup", "helm.sh/hook: pre-delete") +
		hook("Pod", "migrate", `helm.sh/hook: "pre-upgrade, post-delete"`) + hook("Secret", "kept", "helm.sh/resource-policy: keep"))
	out := mustRender(t, withHelm(), repository(files+usesApp), web(Values{}))
	same(t, names(out), "kept migrate")
	same(t, out.Objects[0].GetAnnotations()["upkeep.sh/prune"], "disabled")
	same(t, out.Objects[1].GetKind()+" "+out.Objects[1].GetAnnotations()["upkeep.sh/hook"]+" "+text(out, 1, "spec", "template", "spec"), "Job pre-upgrade map[restartPolicy:Never]")
	same(t, names(mustRender(t, withHelm(), repository(files+kustomization("helmCharts: [{name: app, skipHooks: true}]")), web(Values{}))), "kept")
}

func TestRandomValuesAreMadeOnce(t *testing.T) {
	t.Parallel()
	const template = `{{ $ca := genCA "ca" DAYS }}{{ $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {password: {{ b64enc $password }}}
stringData: {url: "db://{{ $password }}", ca: {{ quote $ca.Cert }}, id: {{ uuidv4 }}, at: {{ now | quote }}, keys: {{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4) | join "" }}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: job-{{ randAlpha 5 | lower }}}}`
	rendered := func(edits ...string) Output {
		edited := strings.NewReplacer(append(edits, "DAYS", "365")...).Replace(template)
		return mustRender(t, withHelm(), repository(usesApp+chart(edited)), web(Values{}))
	}
	out := rendered()
	same(t, written(t, rendered()), written(t, out))
	first, drawn := mustReveal(t, out, Memory{})
	same(t, names(first), names(out))
	again, _ := mustReveal(t, rendered(), Memory{Drawn: drawn, Renew: true})
	same(t, written(t, again), written(t, first))

	password := text(first, 0, "data", "password")
	moved, _ := mustReveal(t, rendered("{{ $password := randAlphaNum 20", "{{ $new := randAlphaNum 20 }}{{ $password := randAscii 32"), Memory{Drawn: drawn})
	same(t, text(moved, 0, "data", "password"), password)

	elsewhere, expired := mustReveal(t, rendered("DAYS", "0"), Memory{})
	if other := text(elsewhere, 0, "data", "password"); other == password || other == text(out, 0, "data", "password") {
		t.Errorf("another cluster's password is not its own: %s", other)
	}
	renewed, _ := mustReveal(t, rendered("DAYS", "0"), Memory{Drawn: expired, Renew: true})
	if text(renewed, 0, "stringData", "ca") == text(elsewhere, 0, "stringData", "ca") {
		t.Error("an old certificate was not renewed")
	}

	adopted, _ := mustReveal(t, rendered(`genCA "ca" DAYS`, `dict "Cert" ""`), Memory{Secret: func(namespace, name string) (map[string][]byte, error) {
		same(t, namespace+"/"+name, "default/db")
		return map[string][]byte{"password": []byte("by-helm")}, nil
	}})
	same(t, text(adopted, 0, "stringData", "url"), "db://by-helm")
}

func TestALivePasswordIsKeptHoweverTheChartEncodesIt(t *testing.T) {
	t.Parallel()
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, tt := range []struct{ field, draw, live string }{
		{"data", "randAlphaNum 32 | b64enc | b64enc", encoded("by-helm")},
		{"data", "randAlphaNum 32 | upper | b64enc", "BY-HELM"},
		{"data", "randBytes 32", "\xff\x00by-helm"},
		{"stringData", "randAlphaNum 32 | b64enc", encoded("by-helm")},
		{"stringData", "randBytes 32", encoded("\xff\x00by-helm")},
	} {
		files := usesApp + chart(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: db}, %s: {key: "{{ %s }}"}}`, tt.field, tt.draw))
		out, _ := mustReveal(t, mustRender(t, withHelm(), repository(files), web(Values{})), Memory{Secret: func(_, _ string) (map[string][]byte, error) {
			return map[string][]byte{"key": []byte(tt.live)}, nil
		}})
		want := tt.live
		if tt.field == "data" {
			want = encoded(want)
		}
		if got := text(out, 0, tt.field, "key"); got != want {
			t.Errorf("%s in %s gave %q, want %q", tt.draw, tt.field, got, want)
		}
	}
}

func TestANameMayEndInTheTime(t *testing.T) {
	out := mustRender(t, withHelm(), repository(usesApp+chart(configMap(`"migrate-{{ now | unixEpoch }}"`))), web(Values{}))
	revealed, _ := mustReveal(t, out, Memory{})
	same(t, names(revealed), names(out))
}

func TestChartsComeFromRepositoriesAndRegistries(t *testing.T) {
	dir := checkout(t, repository(fullChart))
	run(t, dir, "helm", "package", "components/web/charts/app")
	run(t, dir, "helm", "repo", "index", ".")
	var requests atomic.Int32
	var private atomic.Bool
	oci := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch user, word, _ := r.BasicAuth(); {
		case private.Load() && user+":"+word != "me:"+password:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/v2"):
			oci.ServeHTTP(w, r)
		default:
			http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	run(t, dir, "helm", "push", "--plain-http", "app-1.2.0.tgz", "oci://"+host+"/charts")
	private.Store(true)

	want := written(t, mustRender(t, withHelm(), repository(fullChart+usesApp), web(Values{})))
	from := func(repo string) string {
		return kustomization(`helmCharts: [{name: app, version: "${upkeep.version}", repo: "` + repo + `"}]`)
	}
	current, docker := web(Values{Version: "1.2.0"}), t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)
	for _, repo := range []string{server.URL, "oci://" + host + "/charts"} {
		tree, options := repository(from(repo)), Options{EnableHelm: true, CacheDir: t.TempDir()}
		failure := "components/web/kustomization.yaml:1: cannot fetch " + repo + "/app@"
		write(t, filepath.Join(docker, "config.json"), []byte("{}"))
		same(t, mustRefuse(t, New(options), tree, current).Message, failure+"1.2.0: the server answered 401 Unauthorized")

		write(t, filepath.Join(docker, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:"+password))))
		same(t, written(t, mustRender(t, New(options), tree, current)), want)
		same(t, mustRefuse(t, New(options), tree, web(Values{Version: "9.0.0"})).Message, failure+"9.0.0: the repository has no such version")

		// Neither other values nor a refusal ask the server.
		before := requests.Load()
		mustRender(t, New(options), repository(from(repo)+"namespace: other"), current)
		same(t, mustRefuse(t, New(Options{CacheDir: options.CacheDir}), tree, current).Message, "components/web/kustomization.yaml:1: helmCharts is not enabled")
		same(t, mustRefuse(t, New(options), tree, web(Values{Version: "1.2"})).Message, "components/web/kustomization.yaml:1: the chart app needs an exact version, so that Git says what runs")
		same(t, written(t, mustRender(t, withHelm(), repository(from(repo)+strings.ReplaceAll(fullChart, "-- charts/app", "-- charts/app-1.2.0/app")), current)), want)
		same(t, fmt.Sprint(requests.Load()), fmt.Sprint(before))
	}

	write(t, filepath.Join(dir, "app-1.2.0.tgz"), []byte("replaced"))
	same(t, mustRefuse(t, withHelm(), repository(from(server.URL)), current).Message,
		"components/web/kustomization.yaml:1: cannot fetch "+server.URL+"/app@1.2.0: the download does not match the digest that the repository lists")
}

func TestAChartReachesNothingOutsideTheRepository(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer server.Close()
	outside := filepath.Join(t.TempDir(), "outside.json")
	write(t, outside, []byte(`{"type": "string"}`))
	out := mustRender(t, withHelm(), repository(usesApp+chart(holding(`[{{ getHostByName "localhost" }}{{ .Files.Get "`+outside+`" }}]`))+
		file("charts/app/values.schema.json", `{"allOf": [{"$ref": "`+server.URL+`"}, {"$ref": "file://`+outside+`"}]}`)), web(Values{}))
	same(t, text(out, 0, "data", "k"), "[]")
	for files, want := range map[string]string{
		usesApp + chart(`{{ env "HOME" }}`):                                                           `function "env" not defined`,
		usesApp + chart("") + file("charts/app/a -> "+outside, ""):                                    "leads out of the repository",
		chart("") + kustomization("helmCharts: [{name: app, valuesFile: "+outside+"}]"):               "is outside the repository",
		chart("") + kustomization("helmCharts: [{name: app, valuesFile: '"+server.URL+"'}]"):          "remote bases are not allowed",
		kustomization("helmCharts: [{name: ../../../../app}]"):                                        "is outside the repository",
		kustomization("helmCharts: [{name: a, version: 1.0.0, repo: 'file://" + os.TempDir() + "'}]"): "is not a URL",
	} {
		if got := mustRefuse(t, withHelm(), repository(files), web(Values{})).Message; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestAChartsFaultsArePlaced(t *testing.T) {
	const app, k = "components/web/charts/app", "components/web/kustomization.yaml"
	for _, tt := range []struct{ name, files, want string }{
		{"a missing chart", usesApp, k + ":1: " + app + " does not exist"},
		{"a required value", usesApp + chart("\n{{ required \"give a host\" .Values.host }}"), app + "/templates/a.yaml:2: give a host"},
		{"a nil pointer", usesApp + chart("{{ .Values.a.b }}"), app + "/templates/a.yaml:1: nil pointer evaluating interface {}.b"},
		{"output that is no YAML", usesApp + chart("a: b: c"), app + "/templates/a.yaml: in its output: invalid YAML: mapping values are not allowed in this context"},
		{"output that is no manifest", usesApp + chart("a: b"), app + "/templates/a.yaml: this is not a Kubernetes manifest: it has no kind"},
		{"ciphertext", usesApp + chart(holding(sealed)), app + "/templates/a.yaml: this is SOPS ciphertext that cannot be decrypted here, and ciphertext is never applied"},
		{"a tab in the values", chart("") + kustomization("helmCharts: [{name: app, valuesFile: v.yaml}]") + file("v.yaml", "a:\n\tb: c"),
			"components/web/v.yaml:2: invalid YAML: this line is indented with a tab"},
		{"values against the schema", fullChart + kustomization("helmCharts:\n- name: app\n  valuesInline: {size: big}"),
			k + ":2: the values do not fit the schema of the chart app: size: got string, want integer"},
		{"a missing dependency", usesApp + file("charts/app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db}]}"),
			app + "/Chart.yaml: the dependency db is missing"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			same(t, mustRefuse(t, withHelm(), repository(tt.files), web(Values{})).Message, tt.want)
		})
	}
}

func TestAChartStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { cancel(); <-t.Context().Done() }))
	t.Cleanup(server.Close)
	_, err := withHelm().Render(ctx, repository(kustomization("helmCharts: [{name: a, version: 1.0.0, repo: '"+server.URL+"'}]")), web(Values{}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("Render() = %v, want it cancelled", err)
	}
}
