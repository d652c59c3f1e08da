// Package demo takes the example fleet through its changes on the sandbox. Every
// command that it shows is really run, on a real repository and a real API server.
// Start at [Story.Tell]; the changes are in chapters.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
	"github.com/upkeep-sh/upkeep/fixtures"
)

// A Story is one run of the demo.
type Story struct {
	Out io.Writer
	// Upkeep runs upkeep with the arguments, and returns its exit code.
	Upkeep func(ctx context.Context, args []string) int
	// Keep leaves the sandbox and the loop running until the context ends.
	Keep bool
	// Programs is a folder with the sandbox's programs.
	Programs string

	repo  *repository
	flags []string
}

// A chapter is a merged change, and what upkeep makes of it.
type chapter struct {
	title           string
	author, message string
	old, new        string // in the cluster's file
	commands        []command
}

type command struct {
	line string
	exit int
}

const (
	platform = "Platform team <platform@example.com>"
	webTeam  = "Web team <web@example.com>"
)

// badBump alone has a short timeout: it fails soon, and a slow machine fails no good bump.
const badBump = "web: {version: 1.3.0-missing, timeout: 10s}"

var chapters = []chapter{
	{title: "An install: three components, each after what it needs", commands: []command{{"plan", 0}, {"reconcile", 0}}},
	{"A bump: a pull request changes two lines", platform, "Upgrade the cache and the web shop",
		"cache: 7.2.5\n  web: 1.1.0", "cache: 7.4.1\n  web: 1.2.0", []command{{"plan", 0}, {"reconcile", 0}}},
	{"A bad bump: its image does not exist", webTeam, "Try web 1.3.0",
		"web: 1.2.0", badBump, []command{{"reconcile", 1}}},
	{"Its revert", webTeam, `Revert "Try web 1.3.0"`,
		badBump, "web: 1.2.0", []command{{"reconcile", 0}}},
	{"Kubernetes itself, two minors up: upkeep refuses, since the paused pool would fall too far behind", platform, "Upgrade Kubernetes to 1.34",
		"kubernetes: 1.32.3", "kubernetes: 1.34.3", []command{{"reconcile", 1}}},
	{"The pool is released: the real API server is replaced twice, and each node drained in turn", platform, "Release the workers",
		"paused: true", "paused: false", []command{{"plan", 0}, {"reconcile", 0}, {"status demo", 0}}},
}

// releases are the versions of Kubernetes that the story runs, in order.
var releases = []string{"1.32.3", "1.33.4", "1.34.3"}

// Tell starts the sandbox, tells the story, and leaves nothing behind.
func (s *Story) Tell(ctx context.Context) (err error) {
	defer func() {
		if ctx.Err() != nil {
			err = nil // Ctrl-C is a fine way to leave.
		}
	}()
	print.Heading(s.Out, "A sandbox: a real Kubernetes control plane on loopback, with simulated kubelets")
	box, err := fixtures.StartSandbox(ctx, fixtures.SandboxOptions{
		Name: "demo", Versions: releases, Programs: s.Programs, Progress: func(line string) { fmt.Fprintln(s.Out, line) },
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Stop()) }()
	// The sandbox's folder is cleared even after kill -9, by the next sandbox.
	dir := filepath.Join(filepath.Dir(box.Kubeconfig()), "demo")
	checkout := filepath.Join(dir, "fleet")
	if s.repo, err = newRepository(checkout, platform); err != nil {
		return err
	}
	s.flags = []string{"--repo", checkout, "--kubeconfig", box.Kubeconfig(), "--state-dir", filepath.Join(dir, "state"), "--image-check=false"}

	for _, c := range chapters {
		if err := s.play(ctx, c); err != nil {
			return err
		}
	}
	print.Heading(s.Out, "The audit trail: who asked for what, and how it went")
	print.Command(s.Out, "git log -1 --format=%B")
	if err := s.repo.lastMessage(s.Out); err != nil {
		return err
	}
	print.Command(s.Out, "git log --oneline")
	if err := s.repo.log(s.Out); err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	print.Heading(s.Out, "Your turn")
	if !s.Keep {
		fmt.Fprintf(s.Out, "To play with this cluster:  %s demo --keep\nTo upgrade one of yours:    docs/tutorial.md\n", program)
		return nil
	}
	fmt.Fprintf(s.Out, thingsToTry, checkout, box.Kubeconfig(), filepath.Dir(program))
	return s.run(ctx, command{line: "run --schedule '@every 2s' --listen 0"}, "run", "--schedule", "@every 2s", "--listen", "0")
}

// thingsToTry takes the checkout, the kubeconfig and upkeep's own folder, which
// is not on the PATH after "make demo".
const thingsToTry = `In another terminal:

  cd %q
  export KUBECONFIG=%q
  export PATH=%q:"$PATH"
  export UPKEEP_IMAGE_CHECK=false

Merge a bump. A version that ends in -crash or -missing fails; git revert mends it.

  upkeep bump demo web=1.4.0
  git commit -am 'Upgrade web'

Cause some drift.

  kubectl -n shop delete service web

After a few seconds, see what upkeep made of both.

  upkeep status demo
  upkeep log demo

Or watch it on the web page, whose address follows.
Ctrl-C here stops the sandbox and deletes it all.
`

func (s *Story) play(ctx context.Context, c chapter) error {
	const file = "clusters/demo.yaml"
	print.Heading(s.Out, c.title)
	if c.message == "" {
		print.Command(s.Out, "cat "+file)
		if err := s.repo.show(s.Out, file); err != nil {
			return err
		}
	} else {
		if err := s.repo.change(file, c.old, c.new, c.author, c.message); err != nil {
			return err
		}
		team, _, _ := strings.Cut(c.author, " <")
		fmt.Fprintf(s.Out, "%s merges: %s\n", team, c.message)
		fmt.Fprintf(s.Out, "- %s\n+ %s\n", strings.ReplaceAll(c.old, "\n ", "\n-"), strings.ReplaceAll(c.new, "\n ", "\n+"))
	}
	for _, command := range c.commands {
		if err := s.run(ctx, command, strings.Fields(command.line)...); err != nil {
			return err
		}
	}
	return nil
}

func (s *Story) run(ctx context.Context, c command, args ...string) error {
	print.Command(s.Out, "upkeep "+c.line)
	if exit := s.Upkeep(ctx, append(args, s.flags...)); exit != c.exit {
		return fmt.Errorf("upkeep %s exited with %d, where the story expects %d", c.line, exit, c.exit)
	}
	return ctx.Err()
}
