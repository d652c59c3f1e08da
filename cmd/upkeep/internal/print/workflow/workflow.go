// Package workflow writes annotations for GitHub Actions, and keeps all other
// output from being taken for one of its commands.
package workflow

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/review"
	"github.com/upkeep-sh/upkeep/source/format"
)

var (
	data     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotate prints a command for each fault, which marks it in the pull request.
func Annotate(w io.Writer, marks []review.Shared[review.Fault]) {
	for _, mark := range marks {
		f, level := mark.It, "warning"
		if f.Blocks {
			level = "error"
		}
		var place string
		if f.At.File != "" {
			place = "file=" + property.Replace(format.OneLine(f.At.File)) + ","
		}
		if f.At.Line > 0 {
			place += fmt.Sprintf("line=%d,", f.At.Line)
		}
		title := string(f.Reason)
		if f.Subject != format.WholeCluster && f.Subject != "" {
			title += " " + f.Subject.Short()
		}
		if len(mark.Clusters) > 0 {
			title += " in " + format.List(mark.Clusters)
		}
		if f.Inherited {
			title += " (already there)"
		}
		text := format.OneLine(f.Message)
		if f.Remedy != "" {
			text += "\nRemedy: " + format.OneLine(f.Remedy)
		}
		fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, place, property.Replace(format.OneLine(title)), data.Replace(text))
	}
}

// The runner obeys a line that has two "::", the first after nothing but white
// space, and any line with "##[" in it.
var command = regexp.MustCompile(`(?m)^([\t\v\f \x{85}\pZ]*:)(:.*::)`)

// Defuse puts a backslash into whatever the runner would obey. It is for all
// output, since upkeep in a container cannot tell that a runner is reading.
func Defuse(text string) string {
	if strings.Contains(text, "::") {
		text = command.ReplaceAllString(text, `$1\$2`)
	}
	return DefuseWords(text)
}

// DefuseWords is [Defuse] for text that does not begin a line.
func DefuseWords(text string) string { return strings.ReplaceAll(text, "##[", `##\[`) }

// Inert returns a writer that defuses text. Each write must be whole lines.
func Inert(w io.Writer) io.Writer { return filter{w, Defuse} }

// InertJSON is [Inert] for JSON, whose values it leaves the same.
func InertJSON(w io.Writer) io.Writer {
	return filter{w, strings.NewReplacer("##[", `##\u005b`).Replace}
}

type filter struct {
	to     io.Writer
	change func(string) string
}

func (f filter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(f.to, f.change(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
