// Package local reads and writes a repository on this machine in place,
// keeping to git's own locking so that git can work beside it.
//
// [Find] locates a repository, and [Repository.Branch] opens one of its branches.
package local

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// A Repository is where git keeps a repository's files.
type Repository struct {
	Top    string // the working tree; "" if the repository was found without one
	gitDir string // has HEAD and the index
	common string // has objects, refs and config; differs from gitDir in a linked worktree
}

// Find returns the repository that the absolute path dir is, or is a folder of
// the working tree of. It returns nil if there is none.
func Find(dir string) (*Repository, error) {
	if isGitDir(dir) {
		return &Repository{gitDir: dir, common: commonDir(dir)}, nil
	}
	for top := dir; ; top = filepath.Dir(top) {
		gitDir := filepath.Join(top, ".git")
		if link, ok := strings.CutPrefix(readLine(gitDir), "gitdir: "); ok {
			if gitDir = from(top, link); !isGitDir(gitDir) {
				return &Repository{Top: top}, fmt.Errorf("no such repository: %s refers to %s, which is gone; run git worktree repair, or clone again", top, gitDir)
			}
		}
		if isGitDir(gitDir) {
			return &Repository{Top: top, gitDir: gitDir, common: commonDir(gitDir)}, nil
		}
		if top == filepath.Dir(top) {
			return nil, nil
		}
	}
}

func isGitDir(dir string) bool {
	info, err := os.Stat(filepath.Join(commonDir(dir), "objects"))
	return err == nil && info.IsDir() && readLine(filepath.Join(dir, "HEAD")) != ""
}

func commonDir(gitDir string) string {
	return from(gitDir, readLine(filepath.Join(gitDir, "commondir")))
}

// readLine returns the text of one of git's one-line files, or "" if it has none.
func readLine(name string) string {
	text, _ := os.ReadFile(name)
	return strings.TrimSpace(string(text))
}

func from(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// String is the path that a user knows the repository by.
func (r *Repository) String() string { return cmp.Or(r.Top, r.gitDir) }

func (r *Repository) config() (*config.Config, error) {
	name := filepath.Join(r.common, "config")
	text, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var c config.Config
	if config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff")))).Decode(&c) != nil {
		// The parser's error could quote a URL with its password.
		return nil, fmt.Errorf("cannot parse %s; correct it, or give --repo the repository's URL", name)
	}
	return &c, nil
}

// Origin returns the URL of the remote named origin, or "" if there is none.
func (r *Repository) Origin() (string, error) {
	c, err := r.config()
	if err != nil {
		return "", err
	}
	origin := c.Section("remote").Subsection("origin")
	if urls := origin.OptionAll("url"); len(urls) > 0 {
		return urls[0], nil // git fetches from the first
	}
	return "", nil
}

// checkFormat refuses a repository whose files would be misread.
func (r *Repository) checkFormat(c *config.Config) error {
	for _, format := range []struct{ key, supported string }{{"objectFormat", "sha1"}, {"refStorage", "files"}} {
		if value := c.Section("extensions").Option(format.key); value != "" && value != format.supported {
			return fmt.Errorf("unsupported repository: %s has extensions.%s = %s; use a repository with %s", r, format.key, value, format.supported)
		}
	}
	return nil
}

// mainTop returns the main working tree, or "" for a bare repository.
func (r *Repository) mainTop(c *config.Config) string {
	core := c.Section("core")
	switch {
	case r.Top != "" && r.gitDir == r.common:
		return r.Top
	case core.Option("worktree") != "":
		return from(r.common, core.Option("worktree"))
	case filepath.Base(r.common) == ".git" && core.Option("bare") != "true":
		return filepath.Dir(r.common)
	}
	return ""
}
