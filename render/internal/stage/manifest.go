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
	objects, err := doc.objects(doc.roots)
	if err != nil {
		return "", err
	}
	for _, o := range objects {
		clues := &s.job.Clues
		clues.Objects[objectName(o)] = append(clues.Objects[objectName(o)], doc.at(o))
		if kind := field(o, "kind").Value; kind == "Secret" || kind == "SecretGenerator" {
			s.noteSecret(o)
		}
		if clues.Suspect == nil {
			clues.Suspect = doc.flaw(o)
		}
	}
	return s.put(doc.file), nil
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

// field is fill.Field, but also looks in what << merges in.
func field(mapping *yaml.Node, key string) *yaml.Node {
	value, merged := fill.Field(mapping, key), fill.Field(mapping, "<<")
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
	fill.Walk(object, func(n *yaml.Node) {
		lines := map[string]int{}
		for i, child := range n.Content {
			switch {
			case found != nil:
				return
			case n.Kind == yaml.SequenceNode:
				if child.Tag == "!!null" && child.Value == "" {
					found = d.at(child).Fault("remove it", "a list has an empty entry")
				}
			case i%2 == 1, child.Kind == yaml.AliasNode, child.Tag == "!!merge":
			case child.Tag != "!!str":
				found = d.at(child).Fault("put the key in quotes, or the whole value if it is a template", "a key is not a string")
			case lines[child.Value] != 0:
				found = d.at(child).Fault("remove one of them, or put --- between two objects", "this key repeats the one on line %d", lines[child.Value])
			default:
				lines[child.Value] = child.Line
			}
		}
	})
	return found
}

// notePatch records where a patch is. Its values count as confidential, since
// a patch's target need not say that it selects a Secret.
func (s *stager) notePatch(doc document) {
	clues := &s.job.Clues
	for _, root := range doc.roots {
		if root.Kind == yaml.SequenceNode {
			for _, op := range root.Content {
				path := field(op, "path").Value
				clues.Patches[path] = append(clues.Patches[path], doc.at(op))
				s.noteConfidential(field(op, "value"))
			}
			continue
		}
		clues.Patches[objectName(root)] = append(clues.Patches[objectName(root)], doc.at(root))
		s.noteConfidential(field(root, "data"))
		s.noteConfidential(field(root, "stringData"))
	}
	clues.HasSecrets = clues.HasSecrets || doc.scalar("Secret") != nil
}

// noteSecret takes all but a Secret's identity for its values: in a malformed
// one they may be anywhere.
func (s *stager) noteSecret(secret *yaml.Node) {
	s.job.Clues.HasSecrets = true
	for i := 0; i < len(secret.Content); i += 2 {
		switch secret.Content[i].Value {
		case "apiVersion", "kind", "metadata", "type":
		default:
			s.noteConfidential(secret.Content[i+1])
		}
	}
}

func (s *stager) noteConfidential(value *yaml.Node) {
	fill.Walk(value, func(n *yaml.Node) {
		if n.Kind == yaml.AliasNode {
			s.noteConfidential(n.Alias)
		} else if n.Value != "" {
			s.job.Clues.Confidential = append(s.job.Clues.Confidential, n.Value)
		}
	})
}
