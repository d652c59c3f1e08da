package stage

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// kustomizationFile returns the name of the kustomization in the folder p, or "".
func (p place) kustomizationFile() (string, error) {
	found := ""
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		_, typ, err := p.join(name).resolve()
		_, isLink := p.tree.Facts[inputs.Question{Kind: inputs.Link, Name: p.join(name).name}]
		switch {
		case err != nil:
			return "", err
		case typ == inputs.Absent && isLink:
			return "", fault.Pos{File: p.join(name).String()}.Fault("restore what it points to", "this link leads nowhere")
		case typ != inputs.File:
		case found != "":
			return "", fault.New("keep one of them", "%s has both %s and %s", p, found, name)
		default:
			found = name
		}
	}
	return found, nil
}

// kustomization stages the kustomization called name in dir, which pos asks for.
func (s *stager) kustomization(dir place, name string, pos fault.Pos) error {
	switch s.visits[dir.staged()] {
	case finished:
		return s.total.add(s.loads[dir.staged()], pos)
	case underway:
		return pos.Fault("remove this entry", "%s includes itself", dir)
	}
	s.visits[dir.staged()] = underway
	before, inherited := s.total, s.namespace
	defer func() {
		s.visits[dir.staged()], s.loads[dir.staged()] = finished, s.total.since(before)
		s.homes[dir.staged()], s.namespace = inherited, inherited
	}()

	f, err := s.read(dir, name, pos)
	if err != nil {
		return err
	}
	doc, err := s.parse(f, fill.Kustomization)
	if err != nil {
		return err
	}
	k, err := decodeKustomization(doc)
	if err != nil {
		return err
	}
	s.job.OwnSchema = s.job.OwnSchema || len(k.OpenAPI) > 0
	s.asWritten = s.asWritten || slices.Contains(k.BuildMetadata, types.TransformerAnnotations)
	for _, name := range []string{k.Namespace, k.NamePrefix, k.NameSuffix} {
		if strings.Contains(name, ",") {
			s.job.Clues.Suspect = cmp.Or(s.job.Clues.Suspect, comma(doc.at(doc.scalar(name))))
		}
	}
	s.namespace = cmp.Or(k.Namespace, inherited)
	refs := references{stager: s, dir: dir, doc: doc}
	if refs.fields(&k); refs.err != nil {
		return refs.err
	}
	if !s.asWritten {
		if err := s.modernize(dir.staged(), &k, doc.at(nil)); err != nil {
			return err
		}
	}
	return s.putNamed(path.Join(dir.staged(), name), k, doc.at(nil))
}

func (s *stager) putKustomization(dir string, k types.Kustomization, pos fault.Pos) error {
	return s.putNamed(path.Join(dir, konfig.DefaultKustomizationFileName()), k, pos)
}

func (s *stager) putNamed(name string, k types.Kustomization, pos fault.Pos) error {
	if k.MetaData == nil {
		k.MetaData = &types.ObjectMeta{} // Kustomize refuses an empty one, and "resources: []" is not written back
	}
	content, err := json.Marshal(k)
	dir := path.Dir(name)
	s.job.Files.Content[name] = content
	s.job.Files.Folders[dir] = dir
	s.job.Clues.Kustomizations[dir] = pos
	return err
}

func decodeKustomization(doc document) (types.Kustomization, error) {
	var k types.Kustomization
	if err := k.Unmarshal(doc.content); err != nil {
		return k, undecodable(doc, err)
	}
	k.FixKustomization()
	if k.CheckEmpty() != nil {
		return k, doc.at(nil).Fault("list its resources, or write resources: []", "the kustomization is empty")
	}
	if problems := k.EnforceFields(); len(problems) > 0 {
		return k, doc.at(nil).Fault("correct its apiVersion and kind", "%s", problems[0])
	}
	for _, image := range k.Images {
		if _, err := regexp.Compile(image.Name); err != nil {
			return k, doc.at(doc.scalar(image.Name)).Fault("correct the name", "%q is not an image name or a regular expression", image.Name)
		}
	}
	for _, r := range k.Replacements {
		if slices.Contains(r.Targets, nil) {
			return k, doc.at(doc.key("replacements")).Fault("remove the empty entry", "a replacement has an empty entry under targets")
		}
	}
	return k, nil
}

var (
	unknownKey = regexp.MustCompile(`json: unknown field "(.*)"$`) // encoding/json has no type for it
	plainKey   = regexp.MustCompile(`^[A-Za-z]+(6902)?$`)          // one of another shape may be a stray Secret
)

func undecodable(doc document, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return doc.at(nil).Fault("write keys such as resources:", "this is not a kustomization")
		}
		// Go's names for embedded structs are among the keys.
		keys := slices.DeleteFunc(strings.Split(wrong.Field, "."), func(k string) bool { return k < "a" })
		want, remedy := "a mapping", "correct its form or its indentation"
		switch wrong.Type.Kind() {
		case reflect.String:
			want, remedy = "a string", "put the value in quotes"
		case reflect.Slice:
			want = "a list"
		case reflect.Bool:
			want = "true or false"
		case reflect.Int, reflect.Int64:
			want, remedy = "a whole number", "write a number; a placeholder always gives a string"
		}
		return doc.at(doc.path(keys)).Fault(remedy, "%s needs %s", strings.Join(keys, "."), want)
	}
	if m := unknownKey.FindStringSubmatch(err.Error()); m != nil {
		if !plainKey.MatchString(m[1]) {
			return doc.at(doc.key(m[1])).Fault("check its indentation", "this is not a key of a kustomization")
		}
		known := jsonKeys(reflect.TypeFor[types.Kustomization]())
		if slices.ContainsFunc(known, func(key string) bool { return strings.EqualFold(key, m[1]) }) {
			return doc.at(doc.key(m[1])).Fault("check its indentation", "the key %s does not belong here", m[1])
		}
		return doc.at(doc.key(m[1])).Fault("correct or remove it", "unknown key %s%s", m[1], fault.Hint(m[1], known, "%s"))
	}
	cause, _, _ := strings.Cut(fault.Unquoted(err.Error()), ", key:")
	return doc.at(nil).Fault("correct the kustomization", "%s", cause)
}

// jsonKeys lists the keys of t at every depth.
func jsonKeys(t reflect.Type) []string {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return jsonKeys(t.Elem())
	case reflect.Struct:
		var keys []string
		for field := range t.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
				keys = append(keys, key)
			}
			keys = append(keys, jsonKeys(field.Type)...)
		}
		return keys
	}
	return nil
}

// path finds the node that keys lead to. Where a list offers several, it
// prefers one that is not a string, since Kustomize mostly wants those.
func (d document) path(keys []string) *yaml.Node {
	nodes := d.roots
	for _, key := range keys {
		var next []*yaml.Node
		for _, n := range nodes {
			value := fill.Field(n, key)
			if value.Kind == yaml.SequenceNode {
				next = append(next, value.Content...)
			} else if value.Kind != 0 {
				next = append(next, value)
			}
		}
		if len(next) == 0 {
			break
		}
		nodes = next
	}
	if len(nodes) == 0 {
		return nil
	}
	return nodes[max(slices.IndexFunc(nodes, func(n *yaml.Node) bool { return n.Tag != "!!str" }), 0)]
}
