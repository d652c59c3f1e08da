// Package branch says what upkeep needs of a branch, wherever it is kept.
// Packages local and remote implement [Branch].
package branch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// The author and committer of what upkeep pushes.
const (
	AuthorName  = "upkeep"
	AuthorEmail = "upkeep@upkeep.sh"
)

// A Branch is one branch of one repository. Fetch and Push take turns;
// Objects, and the readers that it returns, may be used at any time.
type Branch interface {
	// Fetch returns the tip, which Objects can then read with all its history.
	Fetch(ctx context.Context) (objects.ID, error)
	// Push applies the update if the tip is still u.Old, and else fails:
	// with ErrMoved, or with a Refusal where a server does not tell the two apart.
	Push(ctx context.Context, u Update) error
	// Objects returns what is known now. It needs no network.
	Objects() objects.Reader
	// String names the repository, without credentials.
	String() string
	// Close lets go of connections. Readers stay usable.
	Close()
}

// An Update moves a branch forward.
type Update struct {
	Old, New objects.ID       // a zero Old creates the branch
	Objects  []objects.Object // all that New needs and Old lacks
	Folder   string           // holds every file that changed
}

var (
	// ErrMoved means that someone else pushed first.
	ErrMoved = errors.New("the branch has moved")
	// ErrNotFound marks the errors of [NotFound].
	ErrNotFound = errors.New("no such branch")
	// ErrStalled means that the other side, or a lock, was waited for in vain.
	ErrStalled = errors.New("timed out")
)

// A Refusal is a no from a repository that was reached.
type Refusal struct {
	Cause string
	Final bool // a race cannot explain it
}

func (r *Refusal) Error() string { return r.Cause }

// NotFound explains why a repository with these branches has none of this
// name. An empty name stands for a HEAD that names no branch.
func NotFound(repository, name string, branches []string) error {
	if len(branches) == 0 {
		return emptyError(repository)
	}
	const shown = 20
	branches = slices.Compact(slices.Sorted(slices.Values(branches)))
	if more := len(branches) - shown; more > 0 {
		branches = append(branches[:shown], fmt.Sprintf("and %d more", more))
	}
	cause := fmt.Sprintf("%s has no branch %q", repository, name)
	if name == "" {
		cause = fmt.Sprintf("the HEAD of %s names no branch", repository)
	}
	return fmt.Errorf("%w: %s; choose one with --branch: %s", ErrNotFound, cause, strings.Join(branches, ", "))
}

// An emptyError names a repository that has no branch at all.
type emptyError string

func (e emptyError) Error() string {
	return fmt.Sprintf("empty repository: %s has no commits; commit the fleet's files to it first", string(e))
}

func (emptyError) Unwrap() error { return ErrNotFound }
