package fleet

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/upkeep-sh/upkeep/source/format"
)

func (f files) bump(t *testing.T, named bool, args string) (Draft, error) {
	t.Helper()
	var bumps []format.Bump
	for arg := range strings.FieldsSeq(args) {
		b, err := format.ParseBump(arg)
		if err != nil {
			t.Fatal(err)
		}
		bumps = append(bumps, b)
	}
	drafts, err := f.load().Bump([]string{"prod"}, named, bumps)
	return drafts["prod"], err
}

func TestBump(t *testing.T) {
	const (
		shared = "components:\n  web: &v 1.0\n  db: *v\n"
		pool   = "pools: {a: {selector: a}}"
	)
	fleet := files{
		top: "releases: [1.34.3, 1.9.0, 1.35.0-rc.1, 4.18.2]\nchannels: {stable: 1.33.4, rapid: 1.34.3}",
		web: "versions: {1.9.0: {}, 1.11.0-beta.1: {}, main: {}}",

		"components/web/v1.10.0/a.yaml": "", "components/web/3.0.yaml": "", "components/web/20-crds/a.yaml": "",
		"components/db/component.yaml": "versions: {2.1: {}}", "components/db/2.0/a.yaml": "", "overlays/db/2.2/a.yaml": "",
	}
	tests := []struct {
		name, file, args string
		byLabel          bool
		want, note, err  string // want is the file itself by default
	}{
		{name: "latest is the newest folder", file: "components: {web: 1.0}", args: "web=latest", want: "components: {web: 1.10.0}"},
		{name: "or of versions", file: "components: {db: 1.0}", args: "db=latest", want: "components: {db: 2.1}"},
		{name: "or folder of its path", file: "components: {db: {version: 1, path: 'overlays/db/${upkeep.version}'}}", args: "db=latest",
			want: "components: {db: {version: 2.2, path: 'overlays/db/${upkeep.version}'}}"},
		{name: "or of its distribution's releases", file: "kubernetes: v1.33.4", args: "kubernetes=latest", want: "kubernetes: v1.34.3"},
		{name: "latest never goes back", file: "components: {web: 2.0}", args: "web=latest", note: "the latest in the repository is 1.10.0"},
		{name: "a minor is at its latest", file: "kubernetes: 1.34", args: "kubernetes=latest", note: "the latest in the repository is 1.34.3"},
		{name: "latest of nothing", file: "components: {x: 1}", args: "x=latest", err: "prod has no latest version of x: neither a folder in components/x"},
		{name: "a v makes no difference", file: "components: {web: 1.0}", args: "web=v1.0"},
		{name: "1.30 is not 1.3", file: "components: {web: 1.3}", args: "web=v1.30", want: "components: {web: 1.30}"},

		{name: "a named cluster leaves its channel", file: "kubernetes: stable", args: "kubernetes=1.34", want: "kubernetes: 1.34", note: "it no longer follows the channel stable"},
		{name: "a selected one stays", file: "kubernetes: stable", args: "kubernetes=1.34", byLabel: true, note: "it follows the channel stable; name the cluster to change that"},
		{name: "but changes channel", file: "kubernetes: stable", args: "kubernetes=rapid", byLabel: true, want: "kubernetes: rapid"},
		{name: "a channel that is there already", file: "kubernetes: rapid", args: "kubernetes=1.34.3", note: "that is 1.34.3"},
		{name: "joining a channel", file: "kubernetes: v1.34.3", args: "kubernetes=rapid", want: "kubernetes: rapid"},
		{name: "labels take nothing over", file: "{}", args: "kubernetes=rapid", byLabel: true, note: "it follows an external upgrade; name the cluster to change that"},
		{name: "a tracking component is pinned", file: "components: {x: kubernetes}", args: "x=1.33.4", want: "components: {x: 1.33.4}", note: "it no longer follows Kubernetes"},
		{name: "but not by label", file: "components: {x: kubernetes}", args: "x=latest", byLabel: true, note: "it follows Kubernetes; name the cluster to change that"},
		{name: "a pool is held", file: pool, args: "pool/a=1.33.4", want: "pools: {a: {version: 1.33.4, selector: a}}", note: "it no longer follows the cluster's Kubernetes"},
		{name: "a pause may move down a line", file: "components:\n  x: &x\n    prune: no\npaused: true", args: "x=1", want: "components:\n  x: &x\n    prune: no\n    version: 1\npaused: true"},

		{name: "an anchor that another uses", file: shared, args: "web=1.1", err: "clusters/prod.yaml:2: the version of web is under the anchor &v, which line 3 uses too; bump them together"},
		{name: "an anchor with its users", file: shared, args: "db=1.1 web=1.1", want: "components:\n  web: &v 1.1\n  db: *v\n"},
		{name: "an anchor whose user stays", file: shared, args: "db=1.0 web=1.1", want: "components:\n  web: &v 1.1\n  db: 1.0\n"},
		{name: "an anchor whose user overrides it", file: "components: {web: &w {version: 1}, db: {<<: *w, version: 2}}", args: "web=3",
			want: "components: {web: &w {version: 3}, db: {<<: *w, version: 2}}"},
		{name: "an anchor in an unused pool", file: "kubernetes: &k 1.33.4\npools: {a: {enabled: false, version: *k}}", args: "kubernetes=1.34", err: "under the anchor &k"},
		{name: "a merge that a key would hide", file: "<<: {components: {web: 1, db: 1}}", args: "web=2", err: "an edit would change more than the version"},

		{name: "a mistyped component", file: shared, args: "weeb=1", err: `there is no "weeb" in prod; did you mean "web"?`},
		{name: "a mistyped channel", file: "{}", args: "kubernetes=stabel", err: `"stabel" is neither a Kubernetes version nor a channel; did you mean "stable"?`},
		{name: "a mistyped latest", file: shared, args: "db=lastest", err: `did you mean "latest"?`},
		{name: "a pool without its prefix", file: pool, args: "a=1.34", err: `did you mean "pool/a"?`},
		{name: "a disabled component", file: "components: {web: {enabled: no}}", args: "web=1", err: "clusters/prod.yaml:1: prod opts out of web"},
		{name: "YAML for a version", file: shared, args: "db=1,paused:true", err: "is not a version"},
		{name: "one name twice", file: shared, args: "db=1 db=2", err: "db is given twice, as 1 and as 2"},
		{name: "an invalid file", file: "pasued: true", args: "kubernetes=1.34", err: `clusters/prod.yaml:1: unknown key "pasued"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			fleet[prod] = tt.file
			got, err := fleet.bump(t, !tt.byLabel, tt.args)
			if err != nil || tt.err != "" {
				if tt.err == "" || !strings.Contains(fmt.Sprint(err), tt.err) {
					t.Errorf("got error %v, want %q", err, tt.err)
				}
			} else if want := cmp.Or(tt.want, tt.file); string(got.New) != want || got.Bumped[0].Note != tt.note {
				t.Errorf("got  %q, noting %q\nwant %q, noting %q", got.New, got.Bumped[0].Note, want, tt.note)
			}
		})
	}
}

// layout writes a cluster file in which web's version is §, among decoys.
// Without own, the file leaves the version to the defaults.
func layout(r *rand.Rand, own bool) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	step := pick(" ", "  ", "    ")
	var mapping func(indent string, flow bool, entries ...func(string, bool) string) string
	entry := func(key, value string) func(string, bool) string {
		return func(string, bool) string { return key + ":" + pick(" ", "   ") + value }
	}
	nested := func(key string, entries ...func(string, bool) string) func(string, bool) string {
		return func(indent string, flow bool) string {
			if flow || r.IntN(3) == 0 {
				return key + ": " + mapping(indent+step, true, entries...)
			}
			return key + ":" + pick("", " # web: 1.2") + "\n" + mapping(indent+step, false, entries...)
		}
	}
	mapping = func(indent string, flow bool, entries ...func(string, bool) string) string {
		var written []string
		for _, i := range r.Perm(len(entries)) {
			written = append(written, entries[i](indent, flow))
		}
		if flow {
			return "{" + pick("", " ", "\n"+indent) + strings.Join(written, pick(", ", ", # é\n"+indent)) + pick("", " ", ",", "\n"+indent) + "}"
		}
		return indent + strings.Join(written, pick("", " # 1.2", "\n", "\n# web: 1.2")+"\n"+indent)
	}
	key, value := pick("web", `"web"`, "'web'"), pick("§", `"§"`, "'§'", "v§", "!!str §", "&a §", `&a "v§"`)
	components := []func(string, bool) string{entry("café", "1.2"), nested("db", entry("version", "1.2"))}
	switch decoy := nested("vars", entry("version", "1.2")); {
	case own && r.IntN(2) == 0:
		components = append(components, entry(key, value))
	case own:
		components = append(components, nested(key, entry("version", value), decoy))
	case r.IntN(2) == 0:
		components = append(components, nested(key, decoy))
	case r.IntN(2) == 0:
		components = append(components, entry(key, pick("", "{}")))
	}
	entries := []func(string, bool) string{entry("description", "'Zürich 🚀 web: 1.2'"), nested("vars", entry("web", "1.2"))}
	if own || r.IntN(4) > 0 {
		entries = append(entries, nested("components", components...))
	}
	text := pick("", "---\n", "# 東京\n---\n") + mapping("", r.IntN(5) == 0, entries...) + pick("", "\n", "\n\n# end", "\n...\n", "\n---\n")
	return strings.ReplaceAll(text, "\n", pick("\n", "\r\n"))
}

func TestBumpKeepsEveryOtherByte(t *testing.T) {
	encodings := []func(string) (string, error){
		unicode.UTF8.NewEncoder().String, unicode.UTF8BOM.NewEncoder().String,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	}
	r := rand.New(rand.NewPCG(1, 30))
	for i := range 800 {
		own, encode := i%2 == 0, encodings[r.IntN(len(encodings))]
		text := layout(r, own)
		old, _ := encode(strings.Replace(text, "§", "1.2", 1))
		want, _ := encode(strings.Replace(text, "§", "1.30", 1))
		fleet := files{prod: old, top: "defaults: {components: {web: 1.1}}"}
		draft, err := fleet.bump(t, true, "web=1.30")
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		got, kept := string(draft.New), 0
		for kept < len(old) && old[kept] == got[kept] {
			kept++
		}
		if own && got != want || !own && !strings.HasSuffix(got[kept:], old[kept:]) {
			t.Fatalf("more than the version differs, or than one insertion:\n%q\n%q", old, got)
		}
		fleet[prod] = got
		if c, _ := componentOf(valid(t, fleet.load(), "prod").Components, "component/web"); c.Version != version("1.30") {
			t.Fatalf("web is at %q in\n%s", c.Version, got)
		}
	}
}
