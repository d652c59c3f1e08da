package review

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/render"
)

// A Diff is what happens to one object's manifest.
type Diff struct {
	Component, Object string
	Effect            plan.Effect
	// Hunks are those of a unified diff, and empty if no line differs.
	Hunks string
	// Whole means that the hunks show all of an object that exists already.
	Whole bool
}

// Deed is the effect in words.
func (d Diff) Deed() string {
	switch {
	case d.Whole:
		return "updated, from an unknown manifest"
	case d.Effect == plan.Rolled:
		return "updated, and its pods roll"
	case d.Effect == plan.Refused:
		return "left as it is, since the change is refused"
	case d.Effect == plan.Released:
		return "let go"
	}
	return strings.ToLower(string(d.Effect))
}

// Diffs returns each diff once, if they were asked for. A component's are
// together, as are those of one object that differ between clusters. One that
// all the clusters have names none.
func (r Review) Diffs() []Shared[Diff] {
	if !r.Diff {
		return nil
	}
	var all []owned[Diff]
	differ := Differ{}
	for _, f := range r.Forecasts {
		for _, c := range f.Impact.Changes {
			all = append(all, owned[Diff]{f.Name, Diff{c.Component, c.String(), c.Effect, differ.hunks(c), c.Before == nil && c.Effect == plan.Updated}})
		}
	}
	diffs := alike(all, func(d *Diff) []*string { return []*string{&d.Object, &d.Hunks} }, itself)
	first := map[Diff]int{}
	for i, d := range slices.Backward(diffs) {
		if len(d.Clusters) == len(r.Forecasts) {
			diffs[i].Clusters = nil
		}
		first[Diff{Component: d.It.Component}], first[Diff{Component: d.It.Component, Object: d.It.Object}] = i, i
	}
	slices.SortStableFunc(diffs, func(a, b Shared[Diff]) int {
		return cmp.Or(first[Diff{Component: a.It.Component}]-first[Diff{Component: b.It.Component}],
			first[Diff{Component: a.It.Component, Object: a.It.Object}]-first[Diff{Component: b.It.Component, Object: b.It.Object}])
	})
	return diffs
}

// A Differ remembers diffs by their manifests' identity: clusters share renders,
// so a fleet costs little more than one cluster.
type Differ map[[2]uintptr]string

// Unified returns a change's diff with its two header lines, or "" if no line differs.
func (d Differ) Unified(c plan.Change) string {
	hunks := d.hunks(c)
	if hunks == "" {
		return ""
	}
	label := func(object *unstructured.Unstructured) string {
		if object == nil {
			return "/dev/null"
		}
		return c.String()
	}
	return "--- " + label(c.Before) + "\n+++ " + label(c.After) + "\n" + hunks
}

// unseen are the characters that could steer a terminal or reorder a line.
var unseen = regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f-\x9f\x{61c}\x{200e}\x{200f}\x{2028}-\x{202e}\x{2066}-\x{2069}]`)

func (d Differ) hunks(c plan.Change) string {
	if c.Effect == plan.Released {
		return "" // It would read as a deletion.
	}
	var key [2]uintptr
	for i, object := range []*unstructured.Unstructured{c.Before, c.After} {
		if object != nil {
			key[i] = reflect.ValueOf(object.Object).Pointer()
		}
	}
	hunks, known := d[key]
	if !known {
		before := manifest(c.Before)
		// The only error is for edits that overlap.
		hunks, _ = udiff.ToUnified("a", "b", before, edits(before, manifest(c.After)), udiff.DefaultContextLines)
		hunks = strings.TrimPrefix(hunks, "--- a\n+++ b\n")
		d[key] = hunks
	}
	return hunks
}

// edits compares again each piece that udiff replaces. It gives up after about
// a hundred changes, and would show most of a large CRD as rewritten.
func edits(before, after string) (all []udiff.Edit) {
	for _, e := range udiff.Lines(before, after) {
		if e.Start == e.End || e.New == "" || e.End-e.Start == len(before) {
			all = append(all, e)
			continue
		}
		for _, finer := range edits(before[e.Start:e.End], e.New) {
			all = append(all, udiff.Edit{Start: e.Start + finer.Start, End: e.Start + finer.End, New: finer.New})
		}
	}
	return all
}

func manifest(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	var b strings.Builder
	if render.Write(&b, []*unstructured.Unstructured{object}) != nil {
		return "# This object cannot be written as YAML.\n"
	}
	return unseen.ReplaceAllStringFunc(b.String(), func(c string) string { return fmt.Sprintf(`\u%04x`, []rune(c)[0]) })
}
