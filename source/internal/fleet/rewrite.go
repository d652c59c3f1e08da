package fleet

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/edit"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// wanted resolves a cluster with some bumps as one more layer, above its file.
func (f *Fleet) wanted(r resolution, bumps []format.Bumped) (resolution, error) {
	var above []strict.Value
	for _, b := range bumps {
		if _, err := format.ParseVersion(b.To); err != nil && !validName.MatchString(b.To) {
			return r, err
		}
		text := strconv.Quote(b.To)
		for _, key := range slices.Backward(keys(b.Subject)) {
			text = fmt.Sprintf("{%q: %s}", key, text)
		}
		layer, _ := strict.Parse("", []byte(text))
		above = append(above, layer)
	}
	wanted := f.resolve(r.Name, nil, above...)
	if faults := wanted.decoder.Faults; len(faults) > 0 {
		return r, fmt.Errorf("%s; %s", faults[0].Cause, faults[0].Remedy)
	}
	return wanted, nil
}

// rewrite edits a cluster's file in memory, and fills in the lines of the bumps.
// It fails unless the new text means what the old one did, but for the bumps.
func (f *Fleet) rewrite(r resolution, all []format.Bumped) (Draft, error) {
	old, err := fs.ReadFile(f.files, path.Join(f.root, r.File))
	if err != nil {
		return Draft{}, err
	}
	draft := Draft{old, old, all}
	asked := slices.DeleteFunc(slices.Clone(all), func(b format.Bumped) bool { return b.Skipped })
	wanted, err := f.wanted(r, asked)
	if err != nil {
		return Draft{}, err
	}
	got, suspect := r, ""
	// Anchors go first: their aliases may then be right without an edit.
	for _, anchorsOnly := range []bool{true, false} {
		for _, b := range asked {
			if now, _ := got.setting(b.Subject); now.text == b.To {
				continue
			}
			e, err := edit.Set(draft.New, keys(b.Subject), b.To)
			if err != nil {
				return Draft{}, fmt.Errorf("%s: %w; edit it by hand", r.File, err)
			}
			if e.Shared != "" {
				suspect = cmp.Or(suspect, fmt.Sprintf("%s:%d: the version of %s is under the anchor %s", r.File, e.Line, b.Name(), e.Shared))
			} else if anchorsOnly {
				continue
			}
			own, _ := strict.Parse(r.File, e.Data) // Text that does not parse is empty, which is a fault.
			draft.New, got = e.Data, f.resolve(r.Name, &own)
		}
	}
	switch {
	case reflect.DeepEqual(got.meaning(), wanted.meaning()):
	case suspect != "":
		return Draft{}, fmt.Errorf("%s; bump them together, or write the version out there", suspect)
	default:
		return Draft{}, fmt.Errorf("%s: with its merge keys or layout, an edit would change more than the version; edit it by hand", r.File)
	}
	for i, b := range all {
		if b.At.File != "" {
			// Setting it once more finds its line, which later edits may have moved.
			e, _ := edit.Set(draft.New, keys(b.Subject), b.To)
			all[i].At.Line = e.Line
		}
	}
	return draft, nil
}

// A meaning is all that a cluster's files say, apart from where they say it.
type meaning struct {
	cluster    format.Cluster
	kubernetes string
	pools      map[string]pool // with those that are not enabled
}

func (r resolution) meaning() meaning {
	k, _ := r.setting(format.ControlPlane)
	r.PausedAt, _, _ = strings.Cut(r.PausedAt, ":")
	return meaning{r.Cluster, k.text, r.file.Pools}
}
