package preflight

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

var digests = strings.NewReplacer("$A", "sha256:"+strings.Repeat("a", 64), "$B", "sha256:"+strings.Repeat("b", 64))

// holding is one object with the given fields.
func holding(kind, name, fields string) []state.Manifest {
	body := &unstructured.Unstructured{Object: parse[map[string]any](digests.Replace(fields))}
	return []state.Manifest{{Ref: state.Ref{Kind: kind, Name: name}, Digest: name + fields, Body: body}}
}

func TestReplacements(t *testing.T) {
	for _, tt := range []struct{ name, before, after, want string }{
		{"a new tag", "image: pause:3.9", "image: pause:3.10", "pause:3.9>pause:3.10"},
		{"inside a script", "run: x --pause=a.io/pause@$A -v", "run: x --pause=a.io/pause@$B -v", "a.io/pause@$A>a.io/pause@$B"},
		{"beside a copy that stays", "{image: a/b:1, run: pull a/b:1}", "{image: a/b:2, run: pull a/b:1}", "a/b:1>a/b:2"},
		{"beside a copy that is new", "{image: a/b:1}", "{image: a/b:2, run: pull a/b:1}", "a/b:1>a/b:2"},
		{"another image altogether", "image: nginx:1", "image: caddy:2", "nginx:1>caddy:2"},
		{"digests of one repository go by their places", "{x: a/b@$A, z: a/b@$B}", "{x: a/b@$A, z: a/b:3}", "a/b@$B>a/b:3"},
		{"a renamed container", "c: [{name: p, image: a/b:1}]", "c: [{name: q, image: c/b:2}]", "a/b:1>c/b:2"},
		{"a new container in front replaces nothing", "c: [{image: a/b:1}]", "c: [{image: a/c:1}, {image: a/b:1}]", ""},
		{"nor does one that leaves", "c: [{name: p, image: a/b:1}, {name: q, image: a/c:1}]", "c: [{name: q, image: a/c:1}]", ""},
		{"nor a move", "first: a/b:1", "second: a/b:1", ""},
		{"host and port", "run: redis:6379 db.example.com:53 10.0.0.1:80", "run: redis:6380 db.example.com:54 10.0.0.1:81", ""},
		{"URLs", "run: https://a.io/b:1 http://a:8080/c", "run: https://a.io/b:2 http://a:8081/c", ""},
		{"settings and times", "run: retries:3 12:30 node:cpu", "run: retries:4 12:45 node:ram", ""},
	} {
		var got []string
		for _, r := range Replacements(holding("Pod", "p", tt.before), holding("Pod", "p", tt.after)) {
			got = append(got, r.Old+">"+r.New)
		}
		if want := strings.Fields(digests.Replace(tt.want)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", tt.name, got, want)
		}
	}
	if got := Replacements(holding("ConfigMap", "c-1f", "run: a/b:1"), holding("ConfigMap", "c-9e", "run: a/b:2")); len(got) != 1 {
		t.Errorf("a generated name hides the replacement: %v", got)
	}
	if got := Replacements(holding("Secret", "s", "stringData: {a: me/you:1}"), holding("Secret", "s", "stringData: {a: me/you:2}")); got != nil {
		t.Errorf("a Secret's content would be quoted: %v", got)
	}
}

func TestWhatCountsAsACopy(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("pull a.io/pause:1.2.1"))
	stale := Stale{}
	stale.Add(state.Replacement{Old: digests.Replace("a.io/pause:1.2.1@$A"), New: digests.Replace("a.io/pause:1.3.0@$B")})
	stale.Add(state.Replacement{Old: "nginx:1.27", New: "nginx:1.28"})
	stale.Add(state.Replacement{Old: digests.Replace("a.io/same:1@$B"), New: digests.Replace("b.io/same:1@$B")})
	for text, want := range map[string]bool{
		"--pod-infra-container-image=a.io/pause:1.2.1 \\": true,
		"mirror.example.com:5000/other@$A":                true,
		"${REGISTRY}/pause@$A":                            true,
		"$A":                                              true,
		`{"run":"x\na.io\/pause:1.2.1"}`:                  true,
		"${IMAGE:-a.io/pause:1.2.1}":                      true,
		"copy docker://a.io/pause:1.2.1.":                 true,
		"data:,image%20%3D%20%22a.io%2Fpause%3A1.2.1%22":  true,
		"data:text/plain;charset=utf-8;base64," + encoded: true,
		"docker.io/library/nginx:1.27":                    true,
		"a.io/pause:1.2.10":                               false,
		"a.io/pause:1.2.1-debug":                          false,
		"b.io/pause:1.2.1":                                false,
		"a.io/pause:1.2.1@$B":                             false,
		"https://a.io/pause:1.2.1":                        false,
		"my-nginx:1.27":                                   false,
		"c.io/same@$B":                                    false,
	} {
		got := slices.ContainsFunc(references(digests.Replace(text)), func(r Reference) bool { _, missed := stale.Missed(r); return missed })
		if got != want {
			t.Errorf("%s: a copy is %v, want %v", text, got, want)
		}
	}
	if got := Mentions(holding("Secret", "s", "data: {run: "+encoded+"}")); len(got) != 1 {
		t.Errorf("a Secret's data has the mentions %v", got)
	}
}

func TestDeclared(t *testing.T) {
	index := Declarations([]File{
		{"scaler.yaml", "kind: HorizontalPodAutoscaler\nspec:\n  scaleTargetRef:\n    apiVersion: apps/v1beta2\n    kind: Deployment\n    name: web\n"},
		{"two.yaml", "# apiVersion: apps/v1beta2\r\napiVersion: apps/v1beta2\r\nkind: Deployment\r\nmetadata: {name: db}\r\n---\r\nkind: Deployment\r\napiVersion: 'apps/v1beta2'\r\nmetadata: {name: web}"},
		{"set.json", `{"apiVersion": "apps/v1beta2", "kind": "DaemonSet"}`},
	})
	for object, want := range map[state.Ref]string{
		{Kind: "Deployment", Name: "db"}:       "two.yaml:2",
		{Kind: "Deployment", Name: "web"}:      "two.yaml:7",
		{Kind: "Deployment", Name: "prod-web"}: "two.yaml:7",
		{Kind: "DaemonSet", Name: "web"}:       "set.json:1",
		{Kind: "StatefulSet", Name: "web"}:     "",
	} {
		if got := Declared(object, index["apps/v1beta2"]).String(); got != want {
			t.Errorf("%s is at %q, want %q", object, got, want)
		}
	}
}

// BenchmarkMentions searches scripts of 1 and 8 MB, which should go at the same rate.
func BenchmarkMentions(b *testing.B) {
	const line = "Note: see https://example.com/docs for what pull example.com/app:1.2.3 does, and for all of its other options.\n"
	for _, size := range []int{1 << 20, 8 << 20} {
		manifests := holding("ConfigMap", "c", "{}")
		manifests[0].Body.Object["script"] = strings.Repeat(line, size/len(line))
		b.Run(fmt.Sprint(size>>20, "MB"), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				Mentions(manifests)
			}
		})
	}
}
