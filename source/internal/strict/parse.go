// Package strict decodes the YAML that people write into typed values.
//
// It differs from yaml.v3's own decoding in what upkeep's files need: every
// fault is reported with its line, unknown keys are faults at any depth,
// scalars keep their text, and several files can be laid over one value.
// Start at [Parse], then [Decode].
package strict

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// A Position is a line of a file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, max(p.Line, 1)) }

// A Fault is something wrong in a file.
type Fault struct {
	At            Position
	Cause, Remedy string
}

// A Value is a part of a file that has been parsed but not yet decoded.
type Value struct {
	file string
	node *yaml.Node
}

// Empty reports whether the file holds nothing but comments and markers.
func (v Value) Empty() bool { return v.node == nil || isNull(v.node) }

// At is where the value starts.
func (v Value) At() Position { return Position{v.file, v.node.Line} }

// Node returns the value as the parser gave it, for those who need its layout.
func (v Value) Node() *yaml.Node { return v.node }

// Layers, as the type of a field, collects each file's value for it undecoded.
type Layers []Value

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// Parse reads a file that holds at most one YAML document.
func Parse(file string, data []byte) (Value, *Fault) {
	value := Value{file: file}
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return value, nil
		case err != nil:
			return Value{}, syntaxFault(file, data, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case value.node != nil:
			return Value{}, &Fault{Position{file, document.Line}, "a second YAML document starts here", "keep one document in this file"}
		default:
			value.node = document.Content[0]
		}
	}
}

// suspects are common causes of syntax errors, for which the parser's own words
// and lines are no help.
var suspects = []struct {
	mark          *regexp.Regexp
	cause, remedy string
}{
	{regexp.MustCompile(`(?m)^<{7} `), "a merge conflict was left in the file", "keep one side and delete the markers"},
	{regexp.MustCompile(`[\x00\x{FFFD}]`), "the text is not UTF-8", "save the file as UTF-8"}, // U+FFFD matches any stray byte
	{regexp.MustCompile("(?m)^```"), "a Markdown fence was pasted in", "delete the lines of backticks"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "the line is indented with a tab", "indent with spaces"},
	{regexp.MustCompile(`(?m)^(?: *|[^#\n]*:)\x{A0}`), "the line has a no-break space", "replace it with a plain space"},
}

func syntaxFault(file string, data []byte, err error) *Fault {
	for _, s := range suspects {
		if at := s.mark.FindIndex(data); at != nil {
			return &Fault{Position{file, bytes.Count(data[:at[0]], []byte("\n")) + 1}, s.cause, s.remedy}
		}
	}
	fault := &Fault{Position{File: file}, "not valid YAML: " + err.Error(), "check the indentation, quotes, colons and brackets near this line"}
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		fault.At.Line, _ = strconv.Atoi(m[1])
		fault.Cause = "not valid YAML: " + strings.TrimSpace(m[2])
	}
	return fault
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
