package strict

import (
	"fmt"
	"slices"
)

const (
	// mostValues stops aliases that multiply a small file without end.
	mostValues = 200_000
	// mostFaults and longestCause keep the faults of a file that is something
	// else altogether from flooding a terminal or a status file.
	mostFaults   = 100
	longestCause = 400
)

// Fail adds a fault.
func (d *Decoder) Fail(at Position, cause, remedy string) {
	if text := []rune(cause); len(text) > longestCause {
		cause = string(text[:longestCause/2]) + " … " + string(text[len(text)-longestCause/2:])
	}
	fault := Fault{at, cause, remedy}
	if d.gaveUp || len(d.Faults) > mostFaults || slices.Contains(d.Faults, fault) {
		return
	}
	if len(d.Faults) == mostFaults {
		fault.Cause, fault.Remedy = fmt.Sprintf("there are more than %d faults", mostFaults), "correct the others to see the rest"
	}
	d.Faults = append(d.Faults, fault)
}

// Lacks adds a fault about something that is missing from the value at path,
// unless a part of that value could not be read: it may be that very part.
func (d *Decoder) Lacks(path, cause, remedy string) {
	if !d.spoilt[path] {
		d.Fail(d.At(path), cause, remedy)
	}
}

// spoil adds a fault that leaves the value at path incomplete.
func (d *Decoder) spoil(path string, at Position, cause, remedy string) {
	d.Fail(at, cause, remedy)
	if d.spoilt == nil {
		d.spoilt = map[string]bool{}
	}
	for ; path != ""; path = parent(path) {
		d.spoilt[path] = true
	}
}

func (d *Decoder) twice(key Value, firstLine int) {
	d.Fail(key.At(), fmt.Sprintf("%q is given twice, first on line %d", key.node.Value, firstLine), "keep one of them")
}

// spend charges for a value, and for its length and its path's, and reports whether to go on.
// After giving up, whatever else looks wrong may only be unread.
func (d *Decoder) spend(v Value, path string) bool {
	if d.values += 1 + (len(path)+len(v.resolved().node.Value))/64; d.values > mostValues {
		d.Fail(v.At(), fmt.Sprintf("the file expands to more than %d values", mostValues), "remove the aliases that repeat one another")
		d.gaveUp = true
	}
	return !d.gaveUp
}
