package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
	"github.com/upkeep-sh/upkeep/source/internal/signature"
)

// ErrRefused marks a push that the repository said no to although nobody else
// had pushed: a hook, a protected branch, or no permission to write.
var ErrRefused = errors.New("push refused")

// A Commit is one change to the fleet's status folder.
type Commit struct {
	Message string
	Files   map[string][]byte // by name inside that folder; other files stay
}

const (
	maxAttempts = 100
	// A server words a rival's lock on the branch like any other refusal, and
	// the tip moves only when the rival is done. So a no must be heard again.
	maxAttemptsOnOneTip = 3
)

// Push calls build on the newest known tip, pushes the commits that it
// returns, and returns the tip afterwards. It never forces, and with no
// commits it sends nothing.
//
// After a lost race or a lost reply, it fetches and calls build again. That
// tip may have the commits of the last call, which build must then leave out.
// For the same reason, an error does not prove that nothing landed.
func (r *Repository) Push(ctx context.Context, build func(tip *Snapshot) ([]Commit, error)) (*Snapshot, error) {
	if err := r.pushing.take(ctx); err != nil {
		return nil, err
	}
	defer r.pushing.release()
	tip, fresh := r.tip.Load(), false
	if tip == nil || tip.pruned() {
		var err error
		if tip, err = r.Fetch(ctx); err != nil {
			return nil, err
		}
		fresh = true
	}
	for attempt, onThisTip := 0, 0; attempt < maxAttempts; attempt++ {
		commits, err := build(tip)
		if err == nil && len(commits) > 0 && tip.home.name != "" && !fresh {
			// On one branch, a stale push fails and so brings news of a pause or a
			// revert. On two it would succeed, even to a branch that has been given up.
			if tip, err = r.Fetch(ctx); err == nil {
				commits, err = build(tip)
			}
		}
		if fresh = true; err != nil {
			return nil, err
		}
		if len(commits) == 0 {
			return tip, nil
		}
		update, err := r.draft(tip, commits)
		if err != nil {
			return nil, err
		}
		started := time.Now()
		pushed, failure := r.send(ctx, tip, update)
		if failure == nil {
			return pushed, nil
		}
		refusal, refused := errors.AsType[*branch.Refusal](failure)
		if refused {
			failure = fmt.Errorf("%w by %s: %s; %s", ErrRefused, r.own.branch, refusal.Cause, tip.home.remedy())
			if refusal.Final {
				return nil, failure
			}
		}
		if err := backOff(ctx, attempt, time.Since(started)); err != nil {
			return nil, err
		}
		if tip, err = r.Fetch(ctx); err != nil {
			return nil, err
		}
		if tip.keeper().id() != update.Old || errors.Is(failure, branch.ErrMoved) {
			onThisTip = 0
		} else if onThisTip++; onThisTip == maxAttemptsOnOneTip || errors.Is(failure, branch.ErrStalled) {
			return nil, failure
		}
	}
	return nil, fmt.Errorf("push to %s: others pushed first %d times in a row; let fewer reconcilers share the branch", r.own.branch, maxAttempts)
}

// pruned reports whether git gc has removed a tip, as it may after a force-push.
func (s *Snapshot) pruned() bool {
	return slices.ContainsFunc(s.lines(), func(line *Snapshot) bool {
		_, err := line.history.objects.Read(line.commit.Hash)
		return errors.Is(err, objects.ErrMissing)
	})
}

// draft builds the commits in memory.
func (r *Repository) draft(tip *Snapshot, commits []Commit) (branch.Update, error) {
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

// send pushes an update that was built on tip, and returns the newest known tip after it.
func (r *Repository) send(ctx context.Context, tip *Snapshot, u branch.Update) (*Snapshot, error) {
	if err := r.talking.take(ctx); err != nil {
		return nil, err
	}
	defer r.talking.release()
	latest := cmp.Or(r.tip.Load(), tip) // A fetch may have come between.
	if latest.home.name != tip.home.name || latest.home.closed != nil || latest.keeper().id() != u.Old {
		return nil, branch.ErrMoved
	}
	to, err := r.line(latest.home.name)
	if err == nil {
		err = to.branch.Push(ctx, u)
	}
	if err != nil {
		return nil, err
	}
	pushed, err := to.snapshot(u.New, r.root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.own.branch, err)
	}
	next := pushed
	if latest.home.name != "" {
		next = latest.clone()
		next.home.tip = pushed
	} else {
		next.doubt, next.home = latest.doubt, latest.home // Status commits change neither.
	}
	r.tip.Store(next)
	return next, nil
}

// backOff waits for a random part of a window that doubles with each attempt.
// The window starts at the length of an attempt, which is how long rivals
// must stay apart.
func backOff(ctx context.Context, attempt int, took time.Duration) error {
	window := min(max(took, 5*time.Millisecond)<<min(attempt, 6), 5*time.Second)
	select {
	case <-time.After(rand.N(window)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// unsafeName matches what some file system would take for .git or for a way out of the folder.
var unsafeName = regexp.MustCompile(`(?i)[\\[:cntrl:]\p{Cf}]|(^|/)(\.git|git~1)[. ]*($|[/:])`)

// extend builds the commits on top of s. The signer may be nil.
func (s *Snapshot) extend(commits []Commit, now time.Time, signer *signature.Signer) (branch.Update, error) {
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
