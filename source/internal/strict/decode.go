package strict

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Decoder lays values over one another and remembers where each came from.
//
// Fields are named by their yaml tags, which take three options: "inline";
// "short", for the field that a bare scalar stands for; and "add", for a list
// that grows with each layer.
type Decoder struct {
	Faults []Fault

	positions map[string]Position
	order     map[string]int
	layers    map[string]int // which call of Decode last set each path
	layer     int
	spoilt    map[string]bool
	values    int
	gaveUp    bool
}

// Decode lays v over *target: mappings merge by key, lists and scalars replace,
// and a key without a value changes nothing. The path prefixes those of [Decoder.At].
func Decode[T any](d *Decoder, v Value, path string, target *T) {
	if d.layer++; !v.Empty() {
		d.note(path, v.At(), v)
		d.decode(v, path, reflect.ValueOf(target).Elem())
	}
}

// At returns where a dotted path, or failing that its nearest parent, was last set.
func (d *Decoder) At(path string) Position {
	for {
		if at, ok := d.positions[path]; ok || path == "" {
			return at
		}
		path = parent(path)
	}
}

// SetWithOrAfter reports whether a path was set, in the layer that last set
// another or in a later one.
func (d *Decoder) SetWithOrAfter(path, other string) bool {
	return d.layers[path] > 0 && d.layers[path] >= d.layers[other]
}

// Order ranks paths by when they first appeared.
func (d *Decoder) Order(path string) int { return d.order[path] }

// note remembers where a path is set. A key without a value sets nothing.
func (d *Decoder) note(path string, at Position, v Value) {
	if d.positions == nil {
		d.positions, d.order, d.layers = map[string]Position{}, map[string]int{}, map[string]int{}
	}
	_, seen := d.positions[path]
	if !seen {
		d.order[path] = len(d.order)
	}
	if !seen || !v.resolved().Empty() {
		d.positions[path], d.layers[path] = at, d.layer
	}
}

func (d *Decoder) decode(v Value, path string, out reflect.Value) {
	if !d.spend(v, path) {
		return
	}
	v = v.resolved()
	if layers, ok := out.Addr().Interface().(*Layers); ok {
		*layers = append(slices.Clip(*layers), v)
		return
	}
	if v.Empty() {
		return
	}
	_, isText := out.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := out.Kind(); {
	case isText:
		d.scalar(v, path, out)
	case kind == reflect.Pointer:
		if out.IsNil() {
			out.Set(reflect.New(out.Type().Elem()))
		}
		d.decode(v, path, out.Elem())
	case kind == reflect.Struct:
		d.structure(v, path, out)
	case kind == reflect.Map:
		d.mapping(v, path, out)
	case kind == reflect.Slice:
		out.Set(reflect.MakeSlice(out.Type(), 0, 0))
		d.extend(v, path, out)
	default:
		d.scalar(v, path, out)
	}
}

func (v Value) resolved() Value {
	if v.node.Kind == yaml.AliasNode {
		v.node = v.node.Alias
	}
	return v
}

// scalar reports whether v could be read.
func (d *Decoder) scalar(v Value, path string, out reflect.Value) bool {
	if !d.expect(v, path, yaml.ScalarNode) {
		return false
	}
	var err error
	switch target := out.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		err = target.UnmarshalText([]byte(strings.TrimSpace(v.node.Value)))
	case *bool:
		*target, err = parseBool(v.node.Value)
	case *int:
		if *target, err = strconv.Atoi(v.node.Value); err != nil || *target < 0 {
			err = fmt.Errorf("%q is not a count; write a whole number such as 2", v.node.Value)
		}
	case *time.Duration:
		*target, err = parseDuration(v.node.Value)
	default:
		out.SetString(v.node.Value)
	}
	if err != nil {
		cause, remedy := err.Error(), "correct the value"
		if i := strings.LastIndex(cause, "; "); i >= 0 {
			cause, remedy = cause[:i], cause[i+2:]
		}
		d.spoil(path, v.At(), label(path)+": "+cause, remedy)
	}
	return err == nil
}

// parseDuration also takes whole days, as in 7d.
func parseDuration(text string) (time.Duration, error) {
	length, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		length = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || length <= 0 {
		return 0, fmt.Errorf("%q is not a length of time; write one such as 90s, 5m or 1h30m", text)
	}
	return length, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false; write true or false", text)
}

func (d *Decoder) extend(v Value, path string, out reflect.Value) {
	if v = v.resolved(); v.Empty() || !d.expect(v, path, yaml.SequenceNode) {
		return
	}
	for _, node := range v.node.Content {
		value, path := Value{v.file, node}, fmt.Sprintf("%s.%d", path, out.Len())
		if !d.spend(value, path) {
			return
		}
		if value.resolved().Empty() { // a dash left behind
			continue
		}
		item := reflect.New(out.Type().Elem()).Elem()
		d.note(path, value.At(), value)
		d.decode(value, path, item)
		out.Set(reflect.Append(out, item))
	}
}

func (d *Decoder) mapping(v Value, path string, out reflect.Value) {
	if out.IsNil() {
		out.Set(reflect.MakeMap(out.Type()))
	}
	lines := map[any]int{} // Two spellings may be one key, as 1.2.3 and v1.2.3 are.
	for _, p := range d.pairs(v, path, 0) {
		key, item := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
		if !d.scalar(p.key, path, key) {
			continue
		}
		if first, repeated := lines[key.Interface()]; repeated {
			d.twice(p.key, first)
			continue
		}
		lines[key.Interface()] = p.key.node.Line
		if earlier := out.MapIndex(key); earlier.IsValid() {
			item.Set(earlier)
		}
		d.member(p, path, item)
		out.SetMapIndex(key, item)
	}
}

// member decodes a pair's value, and points to its key, where people look.
func (d *Decoder) member(p pair, path string, out reflect.Value) {
	if d.gaveUp {
		return
	}
	path = join(path, p.key.node.Value)
	d.note(path, p.key.At(), p.value)
	d.decode(p.value, path, out)
}

func (d *Decoder) structure(v Value, path string, out reflect.Value) {
	known := fieldsOf(out.Type())
	for _, f := range known {
		if f.option == "short" && v.node.Kind == yaml.ScalarNode {
			d.scalar(v, path, out.FieldByIndex(f.index))
			return
		}
	}
	for _, p := range d.pairs(v, path, 0) {
		name := p.key.node.Value
		f, ok := known[name]
		switch {
		case ok && f.option == "add":
			d.extend(p.value, join(path, name), out.FieldByIndex(f.index))
		case ok:
			d.member(p, path, out.FieldByIndex(f.index))
		default:
			names := slices.Sorted(maps.Keys(known))
			remedy := "the keys here are " + strings.Join(names, ", ")
			if nearest, ok := format.Nearest(name, names); ok {
				remedy = fmt.Sprintf("did you mean %q?", nearest)
			}
			d.spoil(path, p.key.At(), fmt.Sprintf("unknown key %q", name), remedy)
		}
	}
}

type field struct {
	index  []int
	option string
}

var layouts sync.Map // reflect.Type → map[string]field

// fieldsOf returns a struct's fields by their keys.
func fieldsOf(structure reflect.Type) map[string]field {
	if known, ok := layouts.Load(structure); ok {
		return known.(map[string]field)
	}
	known := map[string]field{}
	for f := range structure.Fields() {
		switch name, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); {
		case option == "inline":
			for name, inner := range fieldsOf(f.Type) {
				known[name] = field{slices.Concat(f.Index, inner.index), inner.option}
			}
		case name != "" && name != "-":
			known[name] = field{f.Index, option}
		}
	}
	layouts.Store(structure, known)
	return known
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func parent(path string) string { return path[:max(strings.LastIndex(path, "."), 0)] }

func label(path string) string {
	if path == "" {
		return "the file"
	}
	return path
}
