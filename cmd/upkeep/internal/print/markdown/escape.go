package markdown

import (
	"html"
	"regexp"
	"strings"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/workflow"
	"github.com/upkeep-sh/upkeep/source/format"
)

// longest is the most characters that are shown of one text.
const longest = 2000

var (
	// A word may be a whole {…}, such as an acceptance to copy.
	word = regexp.MustCompile(`\{[^{}]*\}\S*|\S+`)
	// parts parts a word from the punctuation of the sentence around it.
	parts = regexp.MustCompile(`^([("]*)(.+?)([)",.;:?]*)$`)
	// harmless are words and short numbers, of which no forge makes anything.
	harmless  = regexp.MustCompile(`^(\pL+(['-]\pL+)*|\d{1,6}(\.\d{1,6})*%?|→)$`)
	backticks = regexp.MustCompile("`+")
)

// prose makes text from outside safe within a line, though not at its start.
// All but plain words go into code spans: forges find @mentions, #references and
// links after Markdown is parsed, so a backslash would not stop them.
func prose(text string) string {
	words := word.FindAllString(oneLine(text), -1)
	for i, w := range words {
		if m := parts.FindStringSubmatch(w); !harmless.MatchString(m[2]) {
			words[i] = m[1] + code(m[2]) + m[3]
		}
	}
	return strings.Join(words, " ")
}

// code returns a code span that the text cannot end.
func code(text string) string {
	text = oneLine(text)
	marks := fence(text, 1)
	if text == "" || len(marks) > 1 {
		text = " " + text + " "
	}
	return marks + text + marks
}

// codeTag is [code] for a line of HTML, where Markdown is not read.
func codeTag(text string) string { return "<code>" + html.EscapeString(oneLine(text)) + "</code>" }

// block returns a code block that the lines cannot end.
func block(language, lines string) string {
	marks := fence(lines, 3)
	return marks + language + "\n" + workflow.Defuse(lines) + marks + "\n"
}

func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// row returns a table's row, of cells that are Markdown already.
func row(cells ...string) string {
	text := "|"
	for _, cell := range cells {
		text += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
	}
	return text + "\n"
}

func oneLine(text string) string {
	runes := []rune(format.OneLine(text))
	if len(runes) > longest {
		runes = append(runes[:longest], '…')
	}
	return workflow.DefuseWords(string(runes))
}
