package print

import (
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/workflow"
)

// A screen is where text goes: a terminal, a pipe or a file.
type screen struct {
	*colorprofile.Writer
	// size is the window's, or zero if there is none.
	size func() (width, height int)
}

// styled drops all styling unless w is a terminal and NO_COLOR is unset.
func styled(w io.Writer) screen {
	s := screen{colorprofile.NewWriter(w, os.Environ()), func() (int, int) { return 0, 0 }}
	s.Forward = workflow.Inert(w) // After styles are dropped, which may bring characters together.
	if os.Getenv("NO_COLOR") != "" {
		s.Profile = colorprofile.NoTTY
	}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.size = func() (int, int) {
			if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
				return width, height
			}
			return 80, 24
		}
	}
	return s
}

// say prints a line after its lead. In a window it is broken between words, and
// goes on below its own start; a word is never broken, so that it can be copied.
func (s screen) say(lead, text string) {
	const leastRoom = 24
	width, _ := s.size()
	column := lipgloss.Width(lead)
	indent := column
	if width-indent < leastRoom {
		indent = 4
	}
	var b strings.Builder
	b.WriteString(lead)
	for i, word := range strings.Split(text, " ") {
		switch length := lipgloss.Width(word); {
		case width > 0 && column > indent && column+min(i, 1)+length > width:
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		case i > 0:
			word = " " + word
		}
		b.WriteString(word)
		column += lipgloss.Width(word)
	}
	fmt.Fprintln(s, b.String())
}
