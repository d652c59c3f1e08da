package main

import (
	"errors"
	"flag"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite the outputs that the scripts expect")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"upkeep": main}) }

// TestScripts runs the stories in testdata. None needs a cluster; those that do
// are in fixtures/e2e.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", t.TempDir())
			env.Setenv("TZ", "UTC")
			env.Setenv("UPKEEP_IMAGE_CHECK", "false") // No test may ask a real registry.
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is "exits CODE PROGRAM ARGS...": exec, for an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	fresh := func() *cobra.Command { return newRoot(&app{stdout: io.Discard, stderr: io.Discard}) }
	for queue := []*cobra.Command{fresh()}; len(queue) > 0; queue = append(queue[1:], queue[0].Commands()...) {
		path := queue[0].CommandPath()
		var help strings.Builder
		if exit := (&app{stdout: &help, stderr: io.Discard}).execute(t.Context(), append(strings.Fields(path)[1:], "--help")); exit != 0 {
			t.Errorf("%s --help exits with %d", path, exit)
		}
		_, examples, _ := strings.Cut(help.String(), "\nExamples:\n")
		if examples, _, _ = strings.Cut(examples, "\n\n"); !strings.Contains(examples, path) {
			t.Errorf("%s --help has no example:\n%s", path, &help)
		}
		for line := range strings.Lines(examples) {
			_, line, _ = strings.Cut(line, "upkeep ")
			if end := strings.IndexAny(line, "|#)"); end >= 0 {
				line = line[:end]
			}
			cmd, rest, err := fresh().Find(strings.Fields(line))
			if err == nil {
				err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()))
			}
			if err != nil {
				t.Errorf("%s: the example %q: %v", path, line, err)
			}
		}
	}
}
