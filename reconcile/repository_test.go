package reconcile_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/reconcile"
	"github.com/upkeep-sh/upkeep/source"
)

// A checkout is a real Git repository, on the branch main.
type checkout struct {
	testing.TB
	dir string
}

// files maps paths to contents. An empty one deletes its file.
type files map[string]string

func newCheckout(t testing.TB, first files) checkout {
	c := checkout{t, t.TempDir()}
	c.git("init", "-q", "-b", "main")
	c.commit(first)
	return c
}

func (c checkout) git(args ...string) string {
	c.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Platform team", "-c", "user.email=platform@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (c checkout) write(changed files) {
	c.Helper()
	for name, content := range changed {
		name = filepath.Join(c.dir, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if content == "" {
			err = os.RemoveAll(name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(content), 0o644)
		}
		if err != nil {
			c.Fatal(err)
		}
	}
}

func (c checkout) commit(changed files) {
	c.Helper()
	c.write(changed)
	c.git("add", "-A")
	c.git("commit", "-q", "--allow-empty", "-m", "Change the fleet")
}

func (c checkout) options() reconcile.Options {
	return reconcile.Options{Source: source.Options{Location: c.dir}}
}

func (c checkout) preview(q reconcile.Question) []reconcile.Forecast {
	c.Helper()
	forecasts, err := reconcile.Preview(c.Context(), c.options(), q)
	if err != nil {
		c.Fatal(err)
	}
	return forecasts
}

// settle commits the status files that the loop would, had all that is asked gone well.
func (c checkout) settle(kubernetes string) {
	c.Helper()
	c.write(files{"status": ""})
	head, statuses := c.git("rev-parse", "HEAD"), files{}
	header := "apiVersion: upkeep/v1\nrevision: " + head + "\nkubernetes: {observed: " + kubernetes + "}\npools: {workers: {observed: [" + kubernetes + "]}}\n"
	for _, f := range c.preview(reconcile.Question{}) {
		statuses["status/"+f.Name+".yaml"] = header
	}
	c.write(statuses)
	for _, f := range c.preview(reconcile.Question{}) {
		text := header + "components:\n"
		for _, step := range f.Plan.Steps {
			if name, ok := step.Subject.Component(); ok {
				text += fmt.Sprintf("  %s: {observed: %q, source: %q}\n", name, step.To, step.Source)
			}
		}
		statuses["status/"+f.Name+".yaml"] = strings.ReplaceAll(text, `observed: "", `, "")
	}
	c.commit(statuses)
}
