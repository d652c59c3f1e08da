package stage

import (
	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// What one component may come to. kube-prometheus, the largest known, is under a fifth of each.
const (
	maxBytes   = inputs.MaxFile
	maxValues  = 1_000_000
	maxObjects = 20_000
	maxCharts  = 100
)

// A load is what Kustomize would have to work through. It cannot be stopped once
// it has begun, so the load is counted beforehand, with all that is used twice counted twice.
type load struct{ bytes, values, objects, charts int }

func (l load) since(earlier load) load {
	return load{l.bytes - earlier.bytes, l.values - earlier.values, l.objects - earlier.objects, l.charts - earlier.charts}
}

// add counts more, and blames pos if that passes a limit.
func (l *load) add(more load, pos fault.Pos) error {
	return pos.Wrap(l.grow(more))
}

func (l *load) grow(more load) error {
	const remedy = "split the component, or see whether it includes more than you meant"
	*l = load{l.bytes + more.bytes, l.values + more.values, l.objects + more.objects, l.charts + more.charts}
	switch {
	case l.bytes > maxBytes:
		return fault.New(remedy, "with this, the component passes the limit of %d MiB", maxBytes>>20)
	case l.values > maxValues:
		return fault.New(remedy, "with this, the component passes the limit of a million YAML values")
	case l.objects > maxObjects:
		return fault.New(remedy, "with this, the component passes the limit of %d objects", maxObjects)
	case l.charts > maxCharts:
		return fault.New(remedy, "with this, the component passes the limit of %d charts", maxCharts)
	}
	return nil
}

// filling counts the text that lookup fills in.
func (l *load) filling(lookup fill.Lookup) fill.Lookup {
	return func(name string) (string, error) {
		value, err := lookup(name)
		if err != nil {
			return "", err
		}
		return value, l.grow(load{bytes: len(value)})
	}
}

// parsing counts YAML before it is parsed, which takes a hundred times the memory
// of a dense file. It goes by the marks that can begin a value, in strings too.
func (l *load) parsing(text []byte, pos fault.Pos) error {
	marks := 0
	for _, c := range text {
		switch c {
		case ':', '-', ',', '[', '{', '?':
			marks++
		}
	}
	return l.add(load{values: marks}, pos)
}

// expanding counts what a document's aliases repeat.
func (l *load) expanding(d document) error {
	for _, root := range d.roots {
		repeated := fill.Aliased(root)
		if err := l.add(load{bytes: repeated.Bytes, values: repeated.Values}, d.at(root)); err != nil {
			return err
		}
	}
	return nil
}
