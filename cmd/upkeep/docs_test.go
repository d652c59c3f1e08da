package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/upkeep-sh/upkeep/source"
)

// These tests hold every page of the manual against the code. The commands of
// the README and the tutorial are also run, in fixtures/e2e/docs_test.go.

var project = os.DirFS("../..")

// A page is the parts of a Markdown file that can be checked.
type page struct {
	anchors, links, spans []string
	blocks                map[string][]string // by language
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	data, err := fs.ReadFile(project, name)
	if err != nil {
		t.Fatal(err)
	}
	p := page{blocks: map[string][]string{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(data))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading: // GitHub's rule
			title := strings.ToLower(string(node.Lines().Value(data)))
			p.anchors = append(p.anchors, regexp.MustCompile(`[^\w-]`).ReplaceAllString(strings.ReplaceAll(title, " ", "-"), ""))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, string(node.FirstChild().(*ast.Text).Value(data)))
		case *ast.FencedCodeBlock:
			language := string(node.Language(data))
			p.blocks[language] = append(p.blocks[language], string(node.Lines().Value(data)))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func forEachPage(t *testing.T, check func(t *testing.T, name string, p page)) {
	names, _ := fs.Glob(project, "docs/*.md")
	for _, name := range append(names, "README.md", "CONTRIBUTING.md") {
		t.Run(path.Base(name), func(t *testing.T) { check(t, name, readPage(t, name)) })
	}
}

// commands returns the page's blocks without the output that they show.
func (p page) commands() string {
	all := strings.Join(slices.Concat(p.blocks["sh"], p.blocks["yaml"]), "")
	for line := range strings.Lines(strings.Join(slices.Concat(p.blocks["console"], p.blocks[""]), "")) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			all += command
		}
	}
	return strings.ReplaceAll(all, "\\\n", "")
}

func TestDocsLinksResolve(t *testing.T) {
	listed := readPage(t, "README.md").links
	forEachPage(t, func(t *testing.T, name string, p page) {
		if name != "README.md" && !slices.Contains(listed, name) {
			t.Error("the README does not list this page")
		}
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s leads to no file", link)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors, anchor) {
				t.Errorf("%s leads to no heading", link)
			}
		}
	})
}

func TestDocsNameFilesThatExist(t *testing.T) {
	ours := regexp.MustCompile(`^(cmd|docs|fixtures|reconcile|render|source|clusters/(internal|state))/[\w./-]*$`)
	forEachPage(t, func(t *testing.T, _ string, p page) {
		for _, span := range p.spans {
			if _, err := fs.Stat(project, strings.TrimSuffix(span, "/")); ours.MatchString(span) && err != nil {
				t.Errorf("there is no %s", span)
			}
		}
	})
}

var (
	// commandLine finds upkeep's arguments. A line that ends in a colon is a YAML key.
	commandLine = regexp.MustCompile(`(?m)(?:^\s*(?:- )?|&& |<\()(?:bin/)?upkeep (.*[^:\n)])\)?$`)
	shellWord   = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
	// othersFlags are the flags of other programs that a page names on their own.
	othersFlags = strings.Fields("--patches --config --etcd-upgrade --certificate-renewal --ignore-preflight-errors --mac-only-encrypted")
)

func TestDocsCommandsParse(t *testing.T) {
	tree := func() *cobra.Command { return newRoot(&app{stdout: io.Discard, stderr: io.Discard}) }
	find := func(line string) (*cobra.Command, []string, error) {
		words := shellWord.FindAllString(line, -1)
		if end := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word[:1], "|>#&") }); end >= 0 {
			words = words[:end]
		}
		for i := range words {
			words[i] = strings.Trim(words[i], `'"`)
		}
		cmd, rest, err := tree().Find(words)
		if err == nil && !cmd.HasParent() && !strings.HasPrefix(line, "-") {
			err = errors.New("there is no such command")
		}
		cmd.InitDefaultHelpFlag()
		return cmd, rest, err
	}
	forEachPage(t, func(t *testing.T, _ string, p page) {
		for _, match := range commandLine.FindAllStringSubmatch(p.commands(), -1) {
			cmd, rest, err := find(match[1])
			if err = errors.Join(err, cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args())); err != nil {
				t.Errorf("upkeep %s: %v", match[1], err)
			}
		}
		// In prose, arguments are left out or stand for others, so only names are checked.
		for _, span := range p.spans {
			if match := commandLine.FindStringSubmatch(span); match != nil && !strings.HasPrefix(match[1], "<") {
				cmd, rest, err := find(match[1])
				if err != nil {
					t.Errorf("%s: %v", span, err)
				}
				for _, word := range rest {
					if flag := flagName(word); flag != "" && cmd.Flag(flag) == nil {
						t.Errorf("%s: there is no such flag as %s", span, word)
					}
				}
			} else if flag := flagName(span); flag != "" && !slices.Contains(othersFlags, "--"+flag) && !anyHas(tree(), flag) {
				t.Errorf("no command has the flag %s", span)
			}
		}
	})
}

// flagName returns "base" for "--base REF", and nothing for what is no long flag.
func flagName(text string) string {
	return strings.TrimPrefix(regexp.MustCompile(`^--[a-z][a-z-]*`).FindString(text), "--")
}

func anyHas(cmd *cobra.Command, flag string) bool {
	cmd.InitDefaultHelpFlag()
	return cmd.Flag(flag) != nil || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return anyHas(sub, flag) })
}

// TestDocsExamplesAreValid loads each example of upkeep's own files, with the
// upkeep.yaml that its page showed last.
func TestDocsExamplesAreValid(t *testing.T) {
	forEachPage(t, func(t *testing.T, _ string, p page) {
		settings := "{}"
		for _, block := range p.blocks["yaml"] {
			files := map[string]string{"upkeep.yaml": settings}
			switch name := strings.TrimSuffix(strings.Fields(block)[1], ":"); {
			case name == "upkeep.yaml":
				settings = block
				files = map[string]string{name: block, "clusters/prod.yaml": "labels: {region: eu}"}
			case strings.HasPrefix(name, "clusters/"):
				files[name] = block
			case path.Base(name) == "component.yaml":
				files[name] = block
				files["clusters/prod.yaml"] = fmt.Sprintf("components: {cert-manager: , %s: }", path.Base(path.Dir(name)))
			case !strings.HasPrefix(block, "# "):
				t.Errorf("this example does not begin with a comment that names its file:\n%s", block)
				continue
			default:
				continue
			}
			if err := validate(t, files); err != nil {
				t.Errorf("%v, in:\n%s", err, block)
			}
		}
	})
}

func validate(t *testing.T, files map[string]string) error {
	dir := t.TempDir()
	if err := exec.Command("git", "init", dir).Run(); err != nil { // for statusBranch
		return err
	}
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	snapshot, err := source.Read(t.Context(), source.Options{Location: dir})
	if err != nil {
		return err
	}
	names, err := snapshot.Clusters()
	if err != nil {
		return err
	}
	if cluster, _ := snapshot.Cluster(names[0]); len(cluster.Faults) > 0 {
		return fmt.Errorf("%v", cluster.Faults)
	}
	return nil
}
