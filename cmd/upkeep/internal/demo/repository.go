package demo

import (
	"bytes"
	"fmt"
	"io"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/fixtures"
)

// A repository is a checkout of the example fleet. It needs no git program.
type repository struct{ dir string }

// newRepository creates dir and commits the example fleet in it. An author is
// written "Name <email>".
func newRepository(dir, author string) (*repository, error) {
	err := os.CopyFS(dir, fixtures.Fleet())
	if err == nil {
		_, err = git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	}
	if err != nil {
		return nil, err
	}
	r := &repository{dir}
	return r, r.commit(author, "Describe the fleet")
}

// show prints a file.
func (r *repository) show(w io.Writer, file string) error {
	data, err := os.ReadFile(filepath.Join(r.dir, file))
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// change replaces text in a file and commits it.
func (r *repository) change(file, old, replacement, author, message string) error {
	path := filepath.Join(r.dir, file)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !bytes.Contains(data, []byte(old)) {
		return fmt.Errorf("%s does not hold %q", file, old)
	}
	if err := os.WriteFile(path, bytes.Replace(data, []byte(old), []byte(replacement), 1), 0o644); err != nil {
		return err
	}
	return r.commit(author, message)
}

func (r *repository) commit(author, message string) error {
	who, err := mail.ParseAddress(author)
	if err != nil {
		return err
	}
	repo, err := git.PlainOpen(r.dir)
	if err != nil {
		return err
	}
	tree, err := repo.Worktree()
	if err == nil {
		err = tree.AddWithOptions(&git.AddOptions{All: true})
	}
	if err == nil {
		_, err = tree.Commit(message+"\n", &git.CommitOptions{Author: &object.Signature{Name: who.Name, Email: who.Address, When: time.Now()}})
	}
	return err
}

// lastMessage prints the newest commit's message.
func (r *repository) lastMessage(w io.Writer) error {
	commits, err := r.commits()
	if err != nil {
		return err
	}
	defer commits.Close()
	newest, err := commits.Next()
	if err == nil {
		_, err = io.WriteString(w, newest.Message)
	}
	return err
}

// log prints the history as "git log --oneline" does.
func (r *repository) log(w io.Writer) error {
	commits, err := r.commits()
	if err != nil {
		return err
	}
	return commits.ForEach(func(c *object.Commit) error {
		subject, _, _ := strings.Cut(c.Message, "\n")
		_, err := fmt.Fprintf(w, "%.7s %s\n", c.Hash, subject)
		return err
	})
}

func (r *repository) commits() (object.CommitIter, error) {
	repo, err := git.PlainOpen(r.dir)
	if err != nil {
		return nil, err
	}
	return repo.Log(&git.LogOptions{})
}
