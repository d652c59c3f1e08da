package local

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

const heads = "refs/heads/"

// headBranch returns the branch that HEAD names, or "" if it is detached.
func headBranch(gitDir string) string {
	if name, ok := strings.CutPrefix(readLine(filepath.Join(gitDir, "HEAD")), "ref: "+heads); ok {
		return name
	}
	return ""
}

func (b *Branch) refFile() string { return filepath.Join(b.repo.common, heads, b.name) }

func (b *Branch) tip() (objects.ID, error) {
	id, err := b.tipOrZero()
	if err != nil || !id.IsZero() {
		return id, err
	}
	packed, err := b.repo.packedRefs(heads)
	return id, cmp.Or(err, branch.NotFound(b.String(), b.name, b.repo.branches(packed)))
}

// tipOrZero gives the zero ID for a branch that does not exist.
func (b *Branch) tipOrZero() (objects.ID, error) { return b.repo.ref(heads, b.name) }

// checkName refuses a new branch as git does, if its ref would be a folder of another or the reverse.
func (b *Branch) checkName() error {
	packed, err := b.repo.packedRefs(heads)
	for _, other := range b.repo.branches(packed) {
		if strings.HasPrefix(other, b.name+"/") || strings.HasPrefix(b.name, other+"/") {
			return &branch.Refusal{Cause: fmt.Sprintf("Git cannot have a branch %s beside %s", b.name, other), Final: true}
		}
	}
	return err
}

// Known returns the tip of one of origin's branches as of the last git fetch,
// or else of the local branch of that name, or else the zero ID.
func (r *Repository) Known(name string) (objects.ID, error) {
	if id, err := r.ref("refs/remotes/origin/", name); err != nil || !id.IsZero() {
		return id, err
	}
	return r.ref(heads, name)
}

// ref reads the loose ref before the packed ones, since git gc writes the
// packed ref before it deletes the loose one. go-git would answer with an old
// packed ref if the loose one could not be read.
func (r *Repository) ref(prefix, name string) (objects.ID, error) {
	text, err := os.ReadFile(filepath.Join(r.common, prefix, name))
	hex := strings.TrimSpace(string(text))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR) {
		var packed map[string]string
		packed, err = r.packedRefs(prefix)
		if hex = packed[name]; hex == "" {
			return objects.ID{}, err
		}
	}
	if err != nil {
		return objects.ID{}, err
	}
	if !plumbing.IsHash(hex) {
		return objects.ID{}, fmt.Errorf("branch %q of %s does not hold a commit's hash; run git fsck there, or choose another with --branch", name, r)
	}
	return plumbing.NewHash(hex), nil
}

func (r *Repository) packedRefs(prefix string) (map[string]string, error) {
	text, err := os.ReadFile(filepath.Join(r.common, "packed-refs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	packed := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if hex, name, ok := strings.Cut(strings.TrimSpace(line), " "+prefix); ok {
			packed[name] = hex
		}
	}
	return packed, nil
}

// branches lists the names for a message, as far as they can be read.
func (r *Repository) branches(packed map[string]string) (names []string) {
	for name := range packed {
		names = append(names, name)
	}
	_ = fs.WalkDir(os.DirFS(filepath.Join(r.common, heads)), ".", func(name string, e fs.DirEntry, _ error) error {
		if e != nil && !e.IsDir() && !strings.HasSuffix(name, ".lock") {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// logUpdate adds to a reflog that git already keeps. The ref has moved by
// now, so a failure is not the push's.
func logUpdate(file string, u branch.Update) {
	if f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintf(f, "%s %s %s <%s> %d +0000\tupkeep: record status\n", u.Old, u.New, branch.AuthorName, branch.AuthorEmail, time.Now().Unix())
		f.Close()
	}
}
