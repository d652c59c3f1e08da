package source

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
	"github.com/upkeep-sh/upkeep/source/internal/signature"
)

// A statusCommit is one change to the fleet's status folder.
type statusCommit struct {
	Message string
	Files   map[string][]byte // by name inside that folder; other files stay
}

// draft builds the commits in memory.
func (r *Repository) draft(tip *Snapshot, commits []statusCommit) (branch.Update, error) {
	if tip.home.closed != nil {
		return branch.Update{}, tip.home.closed
	}
	signer, err := r.trust.signer()
	if err != nil {
		return branch.Update{}, err
	}
	// A status branch starts with no parent, so that it holds nothing but status.
	unborn := &Snapshot{commit: &object.Commit{}, status: statusFolder(r.root)}
	return cmp.Or(tip.keeper(), unborn).extend(commits, time.Now(), signer)
}

// unsafeName matches what some file system would take for .git or for a way out of the folder.
var unsafeName = regexp.MustCompile(`(?i)[\\[:cntrl:]\p{Cf}]|(^|/)(\.git|git~1)[. ]*($|[/:])`)

// extend builds the commits on top of s. The signer may be nil.
func (s *Snapshot) extend(commits []statusCommit, now time.Time, signer *signature.Signer) (branch.Update, error) {
	draft := files.NewDraft(s.history.objects)
	upkeep := object.Signature{Name: branch.AuthorName, Email: branch.AuthorEmail, When: now.UTC()}
	parent, tree := s.commit.Hash, s.commit.TreeHash
	for _, c := range commits {
		if strings.TrimSpace(c.Message) == "" || strings.ContainsRune(c.Message, 0) {
			return branch.Update{}, fmt.Errorf("cannot commit with the message %q", c.Message)
		}
		changed := make(map[string][]byte, len(c.Files))
		for name, data := range c.Files {
			if name == "." || !fs.ValidPath(name) || unsafeName.MatchString(name) {
				return branch.Update{}, fmt.Errorf("cannot commit %q: it is not a file inside %s/", name, s.status)
			}
			changed[path.Join(s.status, name)] = data
		}
		var err error
		if tree, err = draft.Write(tree, changed); err != nil {
			return branch.Update{}, err
		}
		commit := &object.Commit{Author: upkeep, Committer: upkeep, Message: strings.TrimRight(c.Message, "\n") + "\n", TreeHash: tree}
		if !parent.IsZero() {
			commit.ParentHashes = []objects.ID{parent}
		}
		if signer != nil {
			if err := signer.Sign(commit); err != nil {
				return branch.Update{}, fmt.Errorf("--signing-key-file: %w", err)
			}
		}
		if parent, err = draft.Add(commit); err != nil {
			return branch.Update{}, err
		}
	}
	return branch.Update{Old: s.commit.Hash, New: parent, Objects: draft.Objects(), Folder: s.status}, nil
}
