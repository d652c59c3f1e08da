package edit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSet(t *testing.T) {
	// What stands between « and | is replaced by what stands between | and ».
	for name, marked := range map[string]string{
		"a plain value":              "components:\n  web:   «1.2|1.30»  # was 1.2\n",
		"double quotes":              `components: {web: "«1.2|1.30»"}`,
		"single quotes":              `components: {'web': '«1.2|1.30»'}`,
		"empty quotes":               `components: {web: "«|1.30»"}`,
		"a leading v":                "components: {web: v«1.2|1.30»}",
		"a tag":                      "components: {web: !!str «1.2|1.30»}",
		"an anchor":                  "components: {web: &w1 «1.2|1.30»}",
		"a folded value":             "components:\n  web: >- # 1.2\n    «1.2|1.30»\n",
		"a value on the next line":   "components:\n  web: # 1.2\n    «1.2|1.30»\n",
		"accents before it":          "{description: Zürich 東京 🚀, components: {web: «1.2|1.30»}}",
		"a byte-order mark":          "\ufeffcomponents: {web: «1.2|1.30»}",
		"markers":                    "---\n---\ncomponents: {web: «1.2|1.30»}\n...\n",
		"old Macs' line ends":        "components:\r  web: «1.2|1.30»\r",
		"a line separator in quotes": "description: \"a\u2028  b\"\ncomponents: {web: «1.2|1.30»}",
		"the long form":              "components:\n  web:\n    vars: {version: 1.2}\n    version: «1.2|1.30»\n",
		"JSON":                       `{"components":{"web":"«1.2|1.30»"}}`,

		"no value":                 "components:\n  web:«| 1.30» # ours\n",
		"a null":                   "components:\n  web: «~|1.30»\n",
		"no value in braces":       "components: {web: «|1.30», db: 1}",
		"no colon in braces":       `components: {db: 1, "web"«|: 1.30»}`,
		"an anchor on nothing":     "components:\n  web: &a«| 1.30»\n",
		"empty braces":             "components:\n  web: {«|version: 1.30»}\n",
		"a long form that lacks":   "components:\n    web:\n        paused: true«|\n        version: 1.30»\n    db: 1\n",
		"a missing component":      "components:\r\n   db: 1 # ours«|\r\n   web: 1.30»\r\n\r\n# Variables\r\nvars: {}\r\n",
		"after a block of text":    "components:\n  db:\n    dir: |\n      a\n\n      # b«|\n  web: 1.30»\n",
		"after a closing brace":    "components:\n  db: {\n    version: 1\n  }«|\n  web: 1.30»\n",
		"after an unindented list": "releases:\n- 1.33\n- 1.34«|\ncomponents:\n  web: 1.30»\n...\n",
		"no components":            "vars:\n    a: b«|\ncomponents:\n    web: 1.30»",
		"components without value": "components: # none yet«|\n  web: 1.30»\nvars: {}\n",
		"components that are null": "components: «null|{web: 1.30}»\n",
		"an empty file":            "{«|components: {web: 1.30}»}\n",
		"one line of braces":       "components: { «|web: 1.30, »db: 1 }",
		"several lines of braces":  "components: { # ours«|\n    web: 1.30,»\n    db: 1\n}",

		"an alias of a version": "components: {db: &v v1.2, web: «*v|v1.30»}",
		"an alias of keys":      "components:\n  db: &db {version: 1.2}\n  web: «*db|{<<: *db, version: 1.30}»\n",
		"a merge key":           "components:\n  db: &db {version: 1.2}\n  web:\n    <<: *db«|\n    version: 1.30»\n",
	} {
		t.Run(name, func(t *testing.T) {
			before, rest, _ := strings.Cut(marked, "«")
			change, after, _ := strings.Cut(rest, "»")
			from, to, _ := strings.Cut(change, "|")
			got, err := Set([]byte(before+from+after), []string{"components", "web"}, "1.30")
			if want := before + to + after; err != nil || string(got.Data) != want {
				t.Errorf("got  %q (%v)\nwant %q", got.Data, err, want)
			}
		})
	}
}

func TestReplaceChangesEveryFileOrNone(t *testing.T) {
	dir := t.TempDir()
	file := func(name, old string) Replacement {
		return Replacement{filepath.Join(dir, name), []byte(old), []byte("new")}
	}
	for _, name := range []string{"a", "b"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("old"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, tt := range []struct {
		name   string
		second Replacement
		want   string
	}{
		{"one is gone", file("c", "old"), "old"},
		{"one was edited meanwhile", file("b", "older"), "old"},
		{"all is well", file("b", "old"), "new"},
	} {
		if err := Replace([]Replacement{file("a", "old"), tt.second}); (err == nil) != (tt.want == "new") {
			t.Errorf("%s: got error %v", tt.name, err)
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			if info, _ := entry.Info(); len(entries) != 2 || string(data) != tt.want || info.Mode() != 0o700 {
				t.Errorf("%s: %s, of %d files, holds %q with mode %s", tt.name, entry.Name(), len(entries), data, info.Mode())
			}
		}
	}
}
