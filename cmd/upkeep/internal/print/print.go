// Package print shows reports and progress. Text from clusters and from Git
// passes through [format.OneLine], so that it cannot steer a terminal.
//
// Start at [Fleet] for a result, and [Progress] for work under way.
// For check and plan, package review finds the words; this package and markdown
// lay them out.
package print

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/upkeep-sh/upkeep/source/format"
)

var (
	plain  = lipgloss.NewStyle()
	strong = plain.Bold(true)
	faint  = plain.Faint(true)
	good   = plain.Foreground(lipgloss.Green)
	busy   = plain.Foreground(lipgloss.Cyan)
	uneasy = plain.Foreground(lipgloss.Yellow)
	bad    = plain.Foreground(lipgloss.Red)
)

// as renders foreign text in a style.
func as[T ~string](style lipgloss.Style, text T) string {
	return style.Render(format.OneLine(string(text)))
}

func phase(p format.Phase) string {
	switch {
	case p == "":
		return faint.Render("Unknown")
	case p.Troubled():
		return as(bad, p)
	case p == format.PhaseCurrent:
		return as(good, p)
	case p == format.PhaseUpgrading:
		return as(busy, p)
	}
	return as(uneasy, p)
}

// table aligns cells, which may be styled. An empty header is not printed.
func table(w screen, indent string, header []string, rows [][]string) {
	if len(header) > 0 {
		for i, name := range header {
			header[i] = faint.Render(name)
		}
		rows = append([][]string{header}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	for _, row := range rows {
		for len(row) > 1 && lipgloss.Width(row[len(row)-1]) == 0 {
			row = row[:len(row)-1]
		}
		line := indent
		for i, cell := range row[:len(row)-1] {
			if widths[i] > 0 {
				line += cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2)
			}
		}
		w.say(line, row[len(row)-1])
	}
}

// Findings prints blockers or failures, each with its remedy.
func Findings(w io.Writer, all []format.Finding) { findings(styled(w), "", bad, all) }

func findings(w screen, indent string, style lipgloss.Style, all []format.Finding) {
	for _, f := range all {
		title := as(style, f.Reason)
		if f.Subject != format.WholeCluster && f.Subject != "" {
			title += " " + as(strong, f.Subject.Short())
		}
		w.say(indent, title+": "+as(plain, f.Message))
		for line := range strings.Lines(f.Output) {
			// Not wrapped, so that it reads as the driver printed it.
			fmt.Fprintln(w, strings.TrimRight(indent+"  "+faint.Render("|")+" "+as(plain, line), " "))
		}
		if f.Remedy != "" {
			w.say(indent+"  "+faint.Render("Remedy:")+" ", as(plain, f.Remedy))
		}
	}
}

// Error prints each line of an error.
func Error(out io.Writer, err error) {
	if log, ok := out.(*Recorder); ok {
		log.records.Error(strings.TrimSpace(err.Error()))
		return
	}
	w := styled(out)
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		if line = format.OneLine(line); line != "" {
			w.say(bad.Render("upkeep:")+" ", line)
		}
	}
}

// Heading starts a chapter of the demo.
func Heading(w io.Writer, text string) {
	fmt.Fprintln(w)
	styled(w).say(strong.Render("──")+" ", as(strong, text))
}

// Command shows a command that is about to run.
func Command(w io.Writer, text string) { fmt.Fprintf(styled(w), "\n%s\n", as(busy, "$ "+text)) }
