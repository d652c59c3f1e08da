package fill

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

const opening = "${upkeep."

// The name is optional so that a broken placeholder is found too.
var pattern = regexp.MustCompile(`\$\{upkeep\.(?:([^\s{}$"']+)\})?`)

type placeholder struct {
	name string // "" if it is broken
	pos  fault.Pos
}

func (p placeholder) value(lookup Lookup) (string, error) {
	if p.name == "" {
		return "", p.pos.Fault("write it like ${upkeep.version}, without spaces", "a placeholder lacks its name or its closing }")
	}
	value, err := lookup(p.name)
	return value, p.pos.Wrap(err)
}

// replace puts with's result in the place of each placeholder. It makes one
// pass, so a value is never searched for placeholders itself.
func replace(file string, content []byte, with func(placeholder) (string, error)) ([]byte, error) {
	if !bytes.Contains(content, []byte(opening)) {
		return content, nil
	}
	var out []byte
	line, done := 1, 0
	for _, m := range pattern.FindAllSubmatchIndex(content, -1) {
		line += bytes.Count(content[done:m[0]], []byte("\n"))
		p := placeholder{pos: fault.Pos{File: file, Line: line}}
		if m[2] >= 0 {
			p.name = string(content[m[2]:m[3]])
		}
		value, err := with(p)
		if err != nil {
			return nil, err
		}
		out = append(append(out, content[done:m[0]]...), value...)
		done = m[1]
	}
	return append(out, content[done:]...), nil
}

// Text fills a file that has no structure to protect.
func Text(file string, content []byte, lookup Lookup) ([]byte, error) {
	return replace(file, content, func(p placeholder) (string, error) { return p.value(lookup) })
}

// Env fills a file of KEY=VALUE lines, where a line break would add a key.
func Env(file string, content []byte, lookup Lookup) ([]byte, error) {
	return Text(file, content, func(name string) (string, error) {
		value, err := lookup(name)
		if strings.ContainsAny(value, "\r\n") {
			return "", fault.New("move it to the generator's literals or files",
				"${upkeep.%s} has several lines, which an env file cannot hold", name)
		}
		return value, err
	})
}

// Word fills a text that is no file, such as a path. A fault names it as what.
func Word(what, text string, lookup Lookup) (string, error) {
	filled, err := replace(what, []byte(text), func(p placeholder) (string, error) {
		p.pos.Line = 0
		return p.value(lookup)
	})
	return string(filled), err
}
