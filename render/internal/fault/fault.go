// Package fault words what is wrong with a component's files. A message is
// committed to Git, so it is one short line that is the same on every try.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

const maxMessage = 400 // runes

// A Fault is a problem that only a change to the inputs can fix.
type Fault struct {
	Message         string
	Remedy          string
	NeedsKubernetes bool
	// At is the place that the message begins with, if it is in the repository.
	At format.Place
	// Discreet vouches that the message quotes no value, and so may be shown of decrypted files.
	Discreet bool
}

// New returns a Fault whose message is made to fit one line.
func New(remedy, cause string, args ...any) *Fault {
	message := []rune(strings.Join(strings.Fields(fmt.Sprintf(cause, args...)), " "))
	if len(message) > maxMessage {
		message = append(message[:maxMessage], '…')
	}
	return &Fault{Message: string(message), Remedy: remedy}
}

func (f *Fault) Error() string { return f.Message }

// Vouched marks f as discreet, and returns it.
func (f *Fault) Vouched() *Fault {
	f.Discreet = true
	return f
}

// Pos is a place in the repository. Line is 0 when it is unknown.
type Pos format.Place

func (p Pos) String() string { return format.Place(p).String() }

// Fault returns a Fault found at p.
func (p Pos) Fault(remedy, cause string, args ...any) *Fault {
	f := New(remedy, "%s: %s", p, fmt.Sprintf(cause, args...))
	if fs.ValidPath(p.File) { // A URL is not.
		f.At = format.Place(p)
	}
	return f
}

// Wrap places a Fault at p. Any other error is returned as it is.
func (p Pos) Wrap(err error) error {
	f, ok := errors.AsType[*Fault](err)
	if !ok {
		return err
	}
	placed := p.Fault(f.Remedy, "%s", f.Message)
	placed.NeedsKubernetes, placed.Discreet = f.NeedsKubernetes, f.Discreet
	return placed
}

// Unquoted cuts a library's message where it may begin to quote its input,
// which could be a Secret.
func Unquoted(message string) string {
	if i := strings.IndexAny(message, "\"'`{[\n"); i >= 0 {
		message = message[:i]
	}
	return strings.TrimRight(message, " :,=(")
}

// Hint returns "; the nearest is NAME", in the given form, or "" if no known name is close.
func Hint(typed string, known []string, form string) string {
	if nearest, ok := format.Nearest(typed, known); ok {
		return "; the nearest is " + fmt.Sprintf(form, nearest)
	}
	return ""
}
