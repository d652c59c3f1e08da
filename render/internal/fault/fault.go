// Package fault words what is wrong with a component's files. A message is
// committed to Git, so it is one short line that is the same on every try.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

const maxMessage = 400 // runes

// A Fault is a problem that only a change to the inputs can fix.
type Fault struct {
	Message         string
	Remedy          string
	NeedsKubernetes bool
}

// New returns a Fault whose message is made to fit one line.
func New(remedy, format string, args ...any) *Fault {
	message := []rune(strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
	if len(message) > maxMessage {
		message = append(message[:maxMessage], '…')
	}
	return &Fault{Message: string(message), Remedy: remedy}
}

func (f *Fault) Error() string { return f.Message }

// Pos is a place in the repository. Line is 0 when it is unknown.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Fault returns a Fault found at p.
func (p Pos) Fault(remedy, format string, args ...any) *Fault {
	return New(remedy, "%s: %s", p, fmt.Sprintf(format, args...))
}

// Wrap places a Fault at p. Any other error is returned as it is.
func (p Pos) Wrap(err error) error {
	f, ok := errors.AsType[*Fault](err)
	if !ok {
		return err
	}
	placed := p.Fault(f.Remedy, "%s", f.Message)
	placed.NeedsKubernetes = f.NeedsKubernetes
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

// Nearest returns the candidate that the fewest edits make of name, the first
// of them in a tie, or "" if there is none.
func Nearest(name string, candidates []string) string {
	best, least := "", 0
	for _, c := range candidates {
		if d := distance(strings.ToLower(name), strings.ToLower(c)); best == "" || d < least {
			best, least = c, d
		}
	}
	return best
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
