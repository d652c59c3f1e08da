package format

import (
	"fmt"
	"time"
)

// A Finding is a blocker, a failure or a warning. Its text is the same on
// every try, and never holds a Secret's value.
type Finding struct {
	Subject Subject `yaml:"subject" json:"subject"`
	Reason  Reason  `yaml:"reason" json:"reason"`
	Message string  `yaml:"message" json:"message"`
	Remedy  string  `yaml:"remedy" json:"remedy"`
	// Output is the last that a failed driver printed, with secrets masked.
	Output string    `yaml:"output,omitempty" json:"output,omitempty"`
	Since  time.Time `yaml:"since,omitempty" json:"since,omitzero"`
	// At is for annotations, and is never stored: the message names it too.
	At Place `yaml:"-" json:"-"`
	// Items has a line for each thing at fault, where the message may list only some. Nor is it stored.
	Items string `yaml:"-" json:"-"`
}

// Stored is the finding as a journal or a status file gives it back.
func (f Finding) Stored() Finding {
	f.Message, f.Remedy, f.At, f.Items = OneLine(f.Message), OneLine(f.Remedy), Place{}, ""
	return f
}

// A Place is a file, from the top of the repository, and a line of it if one is known.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Error lets a finding travel as an error.
func (f Finding) Error() string { return f.Message + "; " + f.Remedy }
