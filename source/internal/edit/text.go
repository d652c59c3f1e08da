package edit

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"
)

// encodingOf returns the encoding that the YAML parser would read data in.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\ufeff")):
		return unicode.UTF8BOM
	}
	return encoding.Nop
}

var (
	// lineBreak is all that the parser counts lines by.
	lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	// properties are the anchor and the tag, at which a node's position points.
	properties = regexp.MustCompile(`^(?:(?:\s|#[^\r\n]*)*[&!][^\s,{}\[\]]*)*`)
	padding    = regexp.MustCompile(`^(?:\s|#[^\r\n]*)*`)
	colon      = regexp.MustCompile(`^[ \t]*:`)
)

// A span is a range of bytes.
type span struct{ start, end int }

// A text is a YAML file in UTF-8. It turns the parser's positions into offsets.
type text struct {
	string
	lines []span // without their breaks
}

func newText(s string) text {
	t, start := text{string: s}, 0
	for _, at := range lineBreak.FindAllStringIndex(s, -1) {
		t.lines, start = append(t.lines, span{start, at[0]}), at[1]
	}
	t.lines = append(t.lines, span{start, len(s)})
	return t
}

func (t text) line(number int) span { return t.lines[min(number, len(t.lines))-1] }

// lineOf returns the number of the line that an offset is on.
func (t text) lineOf(offset int) int {
	return len(lineBreak.FindAllStringIndex(t.string[:offset], -1)) + 1
}

// newline returns the break that ends a line, or else the file's first.
func (t text) newline(number int) string {
	return cmp.Or(lineBreak.FindString(t.string[t.line(number).end:]), lineBreak.FindString(t.string), "\n")
}

// start is where a node begins. The parser counts columns in characters.
func (t text) start(n *yaml.Node) int {
	offset := t.line(n.Line).start
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(t.string[offset:])
		offset += size
	}
	return offset
}

func (t text) skip(offset int, what *regexp.Regexp) int {
	return offset + len(what.FindString(t.string[offset:]))
}

// content is where a node begins, its anchor and tag aside.
func (t text) content(n *yaml.Node) int { return t.skip(t.skip(t.start(n), properties), padding) }

// word returns the text of an alias, or of a scalar that is one word, inside any quotes.
func (t text) word(n *yaml.Node) span {
	start, word := t.content(n), strings.TrimSpace(n.Value)
	switch {
	case n.Kind == yaml.AliasNode:
		word = "*" + word
	case quoted(n):
		return span{start + 1, start + 1 + max(strings.IndexByte(t.string[start+1:], t.string[start]), 0)}
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		start = t.line(t.lineOf(start)).end
		start += max(strings.Index(t.string[start:], word), 0)
	}
	return span{start, min(start+len(word), len(t.string))}
}

func quoted(n *yaml.Node) bool { return n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 }

// lastLine returns the last line of a block mapping. Comments after it belong
// to what follows, unless they are indented further than its keys.
func (t text) lastLine(mapping *yaml.Node) int {
	last, indent := 0, mapping.Content[0].Column-1
	walk(mapping, func(n *yaml.Node) { last = max(last, n.Line) })
	for number := last + 1; number <= len(t.lines); number++ {
		line := t.string[t.line(number).start:t.line(number).end]
		switch rest := strings.TrimLeft(line, " \t"); {
		case rest == "":
		case len(line)-len(rest) > indent, rest[0] == ']', rest[0] == '}':
			last = number
		case rest[0] != '#':
			return last
		}
	}
	return last
}

// walk visits a node and all that is written inside it, in the file's order.
func walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walk(child, visit)
	}
}
