package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

const cleanFleet = `
-- upkeep.yaml --
paused: false
releases: [1.33.4, 1.34.3]
-- clusters/prod.yaml --
description: Zurich
paused: false
kubernetes: 1.34.3
controlPlane: {driver: kubeadm}
components:
  db: {version: 1.30, timeout: 1m}
  web: {version: 1.30, timeout: 2m}
-- components/web/component.yaml --
rollback: false
versions:
  1.2: {kubernetes: ">=1.32"}
  1.30: {kubernetes: ">=1.34"}
-- components/web/web.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {version: "${upkeep.version}"}
-- components/db/db.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data: {version: "${upkeep.version}"}
-- status/prod.yaml --
apiVersion: upkeep/v1
kubernetes: {observed: 1.32.3}
components:
  web: {observed: 1.2}
`

func TestFilesAsPeopleSaveThemGiveTheSamePlan(t *testing.T) {
	plans := func(t *testing.T, save func(string) string) string {
		dir := t.TempDir()
		for _, file := range txtar.Parse([]byte(cleanFleet)).Files {
			name := filepath.Join(dir, file.Name)
			_ = os.MkdirAll(filepath.Dir(name), 0o777) // WriteFile reports it.
			if err := os.WriteFile(name, []byte(save(string(file.Data))), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		var stdout, stderr strings.Builder
		for _, command := range []string{"plan", "bump prod web=1.30.1 kubernetes=1.34"} {
			a := &app{stdout: &stdout, stderr: &stderr}
			args := append(strings.Fields(command), "-o", "json", "--image-check=false", "--repo", dir, "--state-dir", t.TempDir())
			if exit := a.execute(t.Context(), args); exit != 0 {
				t.Fatalf("%s exits with %d:\n%s%s", command, exit, &stdout, &stderr)
			}
		}
		return stdout.String()
	}
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	want := plans(t, replace())
	for name, save := range map[string]func(string) string{
		"CRLF":              replace("\n", "\r\n"),
		"a byte-order mark": func(text string) string { return "\ufeff" + text },
		"markers":           func(text string) string { return "---\n" + text + "---\n" },
		"no final newline":  strings.TrimSpace,
		"an anchor":         replace("db: {version: 1.30", "db: {version: &v 1.30", "web: {version: 1.30", "web: {version: *v"),
		"a merge key":       replace("db: {", "db: &db {", "web: {version: 1.30", "web: {<<: *db"),
		"FALSE":             replace("false", "FALSE"),
		"no":                replace("false", "no"),
		"a leading v":       replace(" 1.", " v1.", "[1.", "[v1.", "=1.", "=v1."),
		"accents":           replace("Zurich", "Zürich, 東京", "components:", "components: # déjà vu"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := plans(t, save); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}
