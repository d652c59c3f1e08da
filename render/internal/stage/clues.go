package stage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
)

// notePatch records where a patch is. Its values count as confidential, since
// a patch's target need not say that it selects a Secret.
func (s *stager) notePatch(doc document) {
	clues := &s.job.Clues
	for _, root := range doc.roots {
		clues.Suspect = cmp.Or(clues.Suspect, doc.patchFlaw(root))
		if root.Kind == yaml.SequenceNode {
			for _, op := range root.Content {
				path := field(op, "path").Value
				clues.Patches[path] = append(clues.Patches[path], doc.at(op))
				s.noteConfidential(field(op, "value"))
			}
			continue
		}
		s.job.Merges = true
		clues.Patches[objectName(root)] = append(clues.Patches[objectName(root)], doc.at(root))
		s.noteConfidential(field(root, "data"))
		s.noteConfidential(field(root, "stringData"))
	}
	clues.HasSecrets = clues.HasSecrets || doc.first(func(n *yaml.Node) bool { return secretWord.MatchString(n.Value) }) != nil
}

var secretWord = regexp.MustCompile(`^(Secret|/?(data|stringData)(/.*)?)$`)

// patchFlaw finds why Kustomize could not parse a patch, which it would quote whole.
func (d document) patchFlaw(root *yaml.Node) *fault.Fault {
	kind := field(root, "kind").Value
	switch {
	case root.Kind == yaml.SequenceNode:
		if bytes.HasPrefix(d.content, []byte("[")) && !json.Valid(d.content) {
			return d.at(root).Fault("put its strings in double quotes, or write it as a list with dashes", "a patch that begins with [ must be JSON")
		}
	case root.Kind == yaml.MappingNode && (len(root.Content) == 0 || strings.HasSuffix(kind, "List")):
	case kind == "" || field(field(root, "metadata"), "name").Value == "":
		return d.at(root).Fault("add them, even if the patch has a target", "a strategic merge patch needs kind and metadata.name")
	}
	return nil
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
