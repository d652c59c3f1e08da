package print

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Init says what was found and written, and the commands to run next.
func Init(out io.Writer, done reconcile.Initialized, next []string) {
	w, s := styled(out), done.Status
	w.say(as(strong, s.Cluster)+": ", "read from context "+as(plain, done.Context))
	rows := [][]string{{"control-plane", as(plain, s.Kubernetes.Observed.String())}}
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		var kubelets []string
		for _, v := range s.Pools[name].Observed {
			kubelets = append(kubelets, v.String())
		}
		rows = append(rows, []string{as(plain, format.PoolSubject(name)), as(plain, strings.Join(kubelets, ", "))})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		rows = append(rows, []string{as(plain, name), as(plain, s.Components[name].Observed.String())})
	}
	table(w, "  ", nil, rows)
	for _, note := range done.Notes {
		w.say(uneasy.Render("Note:")+" ", as(plain, note))
	}
	findings(w, "", bad, s.Failures)

	// Not wrapped, so that they can be pasted.
	section := func(title string, lines []string) {
		fmt.Fprintf(w, "\n%s\n", strong.Render(title))
		for _, line := range lines {
			fmt.Fprintln(w, "  "+format.OneLine(line))
		}
	}
	section("Wrote, and changed nothing in the cluster:", done.Files)
	section("Next:", next)
}

// InitJSON prints what [Init] does, for programs.
func InitJSON(w io.Writer, done reconcile.Initialized, next []string) error {
	return JSON(w, struct {
		Name    string   `json:"name"`
		Context string   `json:"context"`
		Folder  string   `json:"folder"`
		Files   []string `json:"files"`
		Notes   []string `json:"notes"`
		Next    []string `json:"nextCommands"`
	}{done.Status.Cluster, done.Context, done.Top, done.Files, list(done.Notes), next})
}
