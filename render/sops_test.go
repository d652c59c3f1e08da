package render

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	password = "correct-horse-battery"
	onlyData = "--encrypted-regex=^(data|stringData)$"
	secret   = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + password + "}\n"
)

var identity, _ = age.GenerateX25519Identity()

// encrypt has the sops program encrypt one of web's files in place, and returns what it decrypts that to.
func encrypt(t *testing.T, tree fstest.MapFS, name string, flags ...string) string {
	t.Helper()
	dir, f := t.TempDir(), tree["components/web/"+name]
	path := filepath.Join(dir, filepath.Base(name))
	write(t, path, f.Data)
	f.Data = []byte(run(t, dir, "sops", append(flags, "--encrypt", "--age", identity.Recipient().String(), path)...))
	write(t, path, f.Data)
	return run(t, dir, "sops", "--decrypt", path)
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func keyFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "keys.txt")
	write(t, path, []byte(content))
	return path
}

func withKey(t *testing.T) *Renderer {
	return New(Options{EnableHelm: true, AgeKeyFile: keyFile(t, identity.String())})
}

func mustReveal(t *testing.T, out Output, memory Memory) (Output, map[string]string) {
	t.Helper()
	if out.Reveal == nil {
		t.Fatal("there is nothing to reveal")
	}
	objects, drawn, err := out.Reveal(t.Context(), memory)
	if err != nil {
		t.Fatalf("Reveal() failed: %v", err)
	}
	return Output{Objects: objects}, drawn
}

func mustNotReveal(t *testing.T, out Output) string {
	t.Helper()
	objects, _, err := out.Reveal(t.Context(), Memory{})
	refusal, ok := errors.AsType[*Error](err)
	if !ok || objects != nil {
		t.Fatalf("Reveal() = %v, %v; want an *Error", objects, err)
	}
	wantNoPassword(t, refusal.Error())
	return refusal.Message
}

func wantNoPassword(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, password) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(password))) {
		t.Errorf("the password is in:\n%s", text)
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func text(out Output, i int, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(out.Objects[i].Object, path...)
	return fmt.Sprint(value)
}

const awkward = `# a comment
apiVersion: example.com/v1
kind: Widget
metadata: {name: a, labels: {since: "2027-01-02", n: "1"}}
spec: {count: 3, ratio: 0.5, on: true, none: null, day: 2027-01-02}
data:
  password: ` + password + ` # beside it
  texts: ["", "yes", "1.30", " a", "é\t😀", "${upkeep.vars.unset}", "a\n b\n"]
  list:
    # in a list
    - {number: 12, ratio: 1.5, switch: false, other: true, none: null}
---
` + secret

func TestDecryptionIsThatOfTheSopsProgram(t *testing.T) {
	t.Parallel()
	generator := func(key, name string) string {
		return kustomization("generatorOptions: {disableNameSuffixHash: true}\nsecretGenerator: [{name: a, " + key + ": [" + name + "]}]")
	}
	for _, tt := range []struct {
		what, name, files string
		flags             []string
	}{
		{"documents, types and comments", "a.yaml", file("a.yaml", awkward), []string{onlyData}},
		{"a MAC over the encrypted alone", "a.yaml", file("a.yaml", awkward), []string{onlyData, "--mac-only-encrypted"}},
		{"a JSON manifest", "a.json", file("a.json", `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"stringData":{"k":"`+password+`</>"}}`), []string{onlyData}},
		{"a patch", "p.yaml", kustomization("resources: [a.yaml]\npatches: [{path: p.yaml}]") + file("a.yaml", strings.Replace(secret, password, "x", 1)) + file("p.yaml", secret), []string{onlyData}},
		{"an env file", "a.env", generator("envs", "a.env") + file("a.env", "# a comment\nA="+password+"\nB=a=b\nC="), nil},
		{"a binary file", "key.der", generator("files", "key.der") + file("key.der", password+"\x00\xff\r\n"), nil},
		{"an INI file", "a.ini", generator("files", "a.ini") + file("a.ini", "; a comment\n[db]\npassword = "+password), nil},
		{"YAML as a file", "a.yaml", generator("files", "a.yaml") + file("a.yaml", "# a comment\ndb:\n  password: "+password+"\n  ports: [1, 2]"), nil},
		{"JSON as a file", "a.json", generator("files", "a.json") + file("a.json", `{"z": "`+password+`<&>", "a": [1, true, null]}`), nil},
	} {
		t.Run(tt.what, func(t *testing.T) {
			t.Parallel()
			tree, plain := repository(tt.files), repository(tt.files)
			decrypted := encrypt(t, tree, tt.name, tt.flags...)
			// A placeholder that was encrypted is text like any other.
			plain["components/web/"+tt.name].Data = []byte(strings.ReplaceAll(decrypted, "upkeep.vars", "vars"))
			out := mustRender(t, withKey(t), tree, web(Values{}))
			wantNoPassword(t, written(t, out))
			if strings.Contains(written(t, out), "ENC[") {
				t.Errorf("ciphertext is left in:\n%s", written(t, out))
			}
			real, _ := mustReveal(t, out, Memory{})
			same(t, strings.ReplaceAll(written(t, real), "upkeep.vars", "vars"), written(t, mustRender(t, New(Options{}), plain, web(Values{}))))
		})
	}
}

func TestAGeneratedSecretsNameSaysNothingOfItsValues(t *testing.T) {
	t.Parallel()
	tree := repository(kustomization("resources: [deployment.yaml]\nsecretGenerator: [{name: settings, envs: [a.env]}]") +
		strings.Replace(deployment, "configMapRef", "secretRef", 1) + file("a.env", "A="+password))
	encrypt(t, tree, "a.env")
	out := mustRender(t, withKey(t), tree, web(Values{}))
	real, _ := mustReveal(t, out, Memory{})
	same(t, names(real), names(out))
	same(t, text(real, 0, "data", "A"), base64.StdEncoding.EncodeToString([]byte(password)))
	same(t, text(real, 1, "spec"), text(out, 1, "spec"))

	tree["components/web/a.env"].Data = []byte("A=another")
	encrypt(t, tree, "a.env")
	if names(mustRender(t, withKey(t), tree, web(Values{}))) == names(out) {
		t.Error("a new value has kept the name, so no pod would roll")
	}
}

func TestEncryptedFilesAndKeysAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	tree := repository(kustomization("namespace: ${upkeep.cluster}\nresources: [a.yaml]\nsecretGenerator: [{name: b, envs: [b.env]}]") +
		file("a.yaml", strings.Replace(secret, "name: db", `name: "db-${upkeep.cluster}"`, 1)) + file("b.env", "A="+password))
	encrypt(t, tree, "a.yaml", onlyData)
	encrypt(t, tree, "b.env")
	keys, request := "# created: today\n"+identity.String()+"\n", web(Values{Cluster: "prod"})
	want, _ := mustReveal(t, mustRender(t, withKey(t), tree, request), Memory{})
	same(t, want.Objects[1].GetName()+" "+text(want, 1, "stringData", "password"), "db-prod "+password)
	for name, save := range map[string]func(string) string{
		"CRLF and a BOM":  func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"trailing spaces": func(s string) string { return regexp.MustCompile(`(?m)^(sops_|A=|AGE-).*`).ReplaceAllString(s, "$0  ") },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			saved := fstest.MapFS{}
			for name, f := range tree {
				saved[name] = &fstest.MapFile{Data: []byte(save(string(f.Data)))}
			}
			got, _ := mustReveal(t, mustRender(t, New(Options{AgeKeyFile: keyFile(t, save(keys))}), saved, request), Memory{})
			same(t, written(t, got), written(t, want))
		})
	}
}

func TestWhatCannotBeDecryptedSaysWhy(t *testing.T) {
	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("SOPS_AGE_KEY_FILE", "")
	tree := repository(file("a.yaml", secret))
	encrypt(t, tree, "a.yaml", onlyData)
	sealed := string(tree["components/web/a.yaml"].Data)
	other, _ := age.GenerateX25519Identity()
	right := keyFile(t, identity.String())
	const changed = "it has been changed since SOPS encrypted it: its MAC does not match"
	for _, tt := range []struct{ name, key, content, want string }{
		{"no key", "", sealed, "it is encrypted with SOPS, and upkeep has no age key"},
		{"a key in the place of its file", identity.String(), sealed, "it is encrypted with SOPS, and the file of age keys does not exist"},
		{"an empty file", keyFile(t, ""), sealed, "it is encrypted with SOPS, and the file of age keys is empty"},
		{"a recipient for a key", keyFile(t, identity.Recipient().String()), sealed, "it is encrypted with SOPS, and what upkeep was given as age keys is something else"},
		{"another key", keyFile(t, other.String()), sealed, "none of upkeep's age keys opens it; it is encrypted for " + identity.Recipient().String()},
		{"an edit in the clear", right, strings.Replace(sealed, "name: db", "name: other", 1), changed},
		{"a value moved", right, strings.Replace(sealed, "password:", "other:", 1), changed},
	} {
		t.Run(tt.name, func(t *testing.T) {
			out := mustRender(t, New(Options{AgeKeyFile: tt.key}), repository(file("a.yaml", tt.content)), web(Values{}))
			same(t, mustNotReveal(t, out), "components/web/a.yaml: "+tt.want)
		})
	}

	out := mustRender(t, New(Options{}), tree, web(Values{}))
	t.Setenv("SOPS_AGE_KEY", identity.String())
	mustReveal(t, out, Memory{})
	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("SOPS_AGE_KEY_FILE", right)
	mustReveal(t, out, Memory{})

	noAge := regexp.MustCompile(`(?m)^ +age:`).ReplaceAllString(sealed, "    kms:")
	same(t, mustRefuse(t, New(Options{}), repository(file("a.yaml", noAge)), web(Values{})).Message,
		"components/web/a.yaml: it is not encrypted for any age key, and upkeep uses no other kind")
}

func TestWhatStatusFilesShowMayNotBeEncrypted(t *testing.T) {
	t.Parallel()
	tree := repository(file("a.yaml", secret))
	encrypt(t, tree, "a.yaml")
	same(t, mustRefuse(t, withKey(t), tree, web(Values{})).Message, "components/web/a.yaml:1: an object's apiVersion, kind, name or namespace is encrypted")
	tree = repository(deployment)
	encrypt(t, tree, "deployment.yaml", "--encrypted-regex=^image$")
	same(t, mustRefuse(t, withKey(t), tree, web(Values{})).Message, "the name, the namespace or an image of Deployment/web comes from an encrypted value")
}

func TestEncryptedValuesReachAChartAndNothingElse(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	values := repository(file("secret.yaml", "password: "+password+"\nenabled: true\ntable: {a: "+password+"}"))
	encrypt(t, values, "secret.yaml")
	cache := t.TempDir()
	r := New(Options{EnableHelm: true, CacheDir: cache, AgeKeyFile: keyFile(t, identity.String())})
	rendered := func(template, more string) Output {
		files := chart(template) + file("charts/app/values.yaml", "table: 1\npassword: {a: b}") + more
		return mustRender(t, r, repository(files+kustomization("helmCharts: [{name: app, valuesFile: secret.yaml}]")+
			file("secret.yaml", string(values["components/web/secret.yaml"].Data))), web(Values{}))
	}
	const ifReal = `{{ if hasPrefix "correct" .Values.password }}`

	out := rendered("{{ if .Values.enabled }}"+holding("{{ .Values.password }} {{ len .Values.password }}")+"{{ end }}", "")
	real, _ := mustReveal(t, out, Memory{})
	same(t, text(real, 0, "data", "k"), password+" 21")
	if standIn := text(out, 0, "data", "k"); !regexp.MustCompile(`^encrypted\w{12} 21$`).MatchString(standIn) {
		t.Errorf("the stand-in is %q", standIn)
	}
	same(t, mustNotReveal(t, rendered(ifReal+"{{ fail (b64enc .Values.password) }}{{ end }}", "")),
		"components/web/charts/app/templates/a.yaml:1: this fails only with the real values; the message is withheld, as it may quote one")
	same(t, mustNotReveal(t, rendered(ifReal+configMap("a")+"{{ end }}", "")), "components/web: an encrypted or random value decides which objects there are")
	same(t, mustNotReveal(t, rendered("", file("charts/app/values.schema.json", `{"properties": {"password": {"pattern": "^x"}}}`))),
		"components/web/kustomization.yaml:1: the values do not fit the schema of the chart app: password: it breaks the rule pattern")

	same(t, logged.String(), "")
	kept, _ := fs.Glob(os.DirFS(cache), "render/*")
	for _, name := range kept {
		content, _ := os.ReadFile(filepath.Join(cache, name))
		wantNoPassword(t, string(content))
	}
	if len(kept) == 0 {
		t.Error("nothing was cached")
	}
}
