package stage

import (
	"strings"

	"gopkg.in/yaml.v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
)

// manifest stages a file of Kubernetes objects.
func (s *stager) manifest(dir place, ref string, pos fault.Pos) (string, error) {
	doc, err := s.load(dir, ref, pos)
	if err != nil {
		return "", err
	}
	return s.put(doc.file), s.noteObjects(doc)
}

// noteObjects checks and counts a document's objects.
func (s *stager) noteObjects(doc document) error {
	objects, err := doc.objects(doc.roots)
	if err != nil {
		return err
	}
	if err := s.total.add(load{objects: len(objects)}, doc.at(nil)); err != nil {
		return err
	}
	for _, o := range objects {
		if err := doc.refuseHiddenIdentity(o); err != nil {
			return err
		}
		clues := &s.job.Clues
		clues.Objects[objectName(o)] = append(clues.Objects[objectName(o)], doc.at(o))
		if kind := field(o, "kind").Value; kind == "Secret" || kind == "SecretGenerator" {
			s.noteSecret(o)
		}
		if clues.Suspect == nil {
			clues.Suspect = doc.flaw(o)
		}
	}
	return nil
}

// objects expands Lists, and refuses whatever is not an object.
func (d document) objects(nodes []*yaml.Node) ([]*yaml.Node, error) {
	var objects []*yaml.Node
	for _, n := range nodes {
		if n.Kind == yaml.AliasNode {
			n = n.Alias
		}
		kind, items, metadata := field(n, "kind").Value, field(n, "items"), field(n, "metadata")
		local := field(field(metadata, "annotations"), konfig.IgnoredByKustomizeAnnotation).Value != ""
		problem := ""
		switch {
		case n.Tag == "!!null", n.Kind == yaml.MappingNode && len(n.Content) == 0:
			continue
		case strings.HasSuffix(kind, "List") && items.Kind != 0:
			inner, err := d.objects(items.Content)
			if err != nil {
				return nil, err
			}
			objects = append(objects, inner...)
			continue
		case kind == "":
			problem = "kind"
		case field(n, "apiVersion").Value == "" && !local:
			problem = "apiVersion"
		case field(metadata, "name").Value == "" && !strings.HasSuffix(kind, "List"):
			problem = "metadata.name"
		}
		if problem != "" {
			return nil, d.at(n).Fault("give it apiVersion, kind and metadata.name, or keep the file out of the component's manifests",
				"this is not a Kubernetes manifest: it has no %s", problem)
		}
		objects = append(objects, n)
	}
	return objects, nil
}

// field is fill.Field, but takes null for "", and also looks in what << merges in.
func field(mapping *yaml.Node, key string) *yaml.Node {
	value, merged := fill.Field(mapping, key), fill.Field(mapping, "<<")
	if value.Tag == "!!null" {
		return &yaml.Node{Kind: yaml.ScalarNode, Line: value.Line}
	}
	sources := []*yaml.Node{merged}
	if merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	for _, source := range sources {
		if source.Kind == yaml.AliasNode {
			source = source.Alias
		}
		if value.Kind == 0 && source.Kind == yaml.MappingNode {
			value = field(source, key)
		}
	}
	return value
}

func objectName(object *yaml.Node) string {
	return field(object, "kind").Value + "/" + field(field(object, "metadata"), "name").Value
}

// flaw finds what Kustomize would stumble over without saying where.
func (d document) flaw(object *yaml.Node) (found *fault.Fault) {
	for _, key := range []string{"name", "namespace"} {
		if n := field(field(object, "metadata"), key); strings.Contains(n.Value, ",") {
			return comma(d.at(n))
		}
	}
	fill.Walk(object, func(n *yaml.Node) {
		lines := map[string]int{}
		for i := 0; n.Kind == yaml.MappingNode && found == nil && i < len(n.Content); i += 2 {
			switch key := n.Content[i]; {
			case key.Kind == yaml.AliasNode, key.Tag == "!!merge":
			case key.Tag != "!!str":
				found = d.at(key).Fault("put the key in quotes, or the whole value if it is a template", "a key is not a string")
			case lines[key.Value] != 0:
				found = d.at(key).Fault("remove one of them, or put --- between two objects", "this key repeats the one on line %d", lines[key.Value])
			default:
				lines[key.Value] = key.Line
			}
		}
	})
	return found
}

// comma explains a crash: Kustomize keeps an object's former names in one string, parted by commas.
func comma(pos fault.Pos) *fault.Fault {
	return pos.Fault("remove the comma", "a name or namespace has a comma in it")
}
