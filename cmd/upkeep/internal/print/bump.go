package print

import (
	"fmt"
	"io"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Bumped says what became of one version in one cluster.
func Bumped(w io.Writer, b format.Bumped) { fmt.Fprintln(w, format.OneLine(describeBump(b))) }

func describeBump(b format.Bumped) string {
	var text string
	switch {
	case b.Skipped:
		return fmt.Sprintf("%s: %s skipped: %s", b.Cluster, b.Name(), b.Note)
	case b.At.File == "":
		text = fmt.Sprintf("%s: %s is already at %s", b.Cluster, b.Name(), b.To)
	case b.From == "":
		text = fmt.Sprintf("%s: %s set to %s", b.At, b.Name(), b.To)
	default:
		text = fmt.Sprintf("%s: %s %s -> %s", b.At, b.Name(), b.From, b.To)
	}
	if b.Note != "" {
		text += " (" + b.Note + ")"
	}
	return text
}
