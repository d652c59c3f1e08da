package helm

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// Helm's errors have no types. This file alone reads their text, and only to word a message.

const seeOutput = "correct the values or the chart; helm template --debug shows the output"

var (
	location  = regexp.MustCompile(`([^\s(]+/templates/[^\s:)]+):(\d+)`)
	oneLiner  = regexp.MustCompile(`(?s)^(?:execution|parse) error at \([^)]*\): (.*)`)
	sensitive = regexp.MustCompile(`(?i)pass|secret|token|key|credential|auth`)
)

func (c *Chart) explain(err error, values map[string]any) error {
	text, pos := err.Error(), fault.Pos{File: c.where}
	if m := location.FindStringSubmatch(text); m != nil {
		pos.File = c.fileOf(m[1])
		pos.Line, _ = strconv.Atoi(m[2])
	}
	if m := oneLiner.FindStringSubmatch(text); m != nil {
		text = m[1]
	} else {
		// What tpl quotes is a value, and the innermost cause comes last.
		text = text[strings.LastIndex(text, "\n")+1:]
		if i := strings.LastIndex(text, `": `); i >= 0 {
			text = text[i+3:]
		}
	}
	eachText(values, "", func(path, value string) {
		if sensitive.MatchString(path) && len(value) >= 4 {
			text = strings.NewReplacer(value, "***", strconv.Quote(value), "***").Replace(text)
		}
	})
	return pos.Fault("correct the values or the chart", "%s", text)
}
