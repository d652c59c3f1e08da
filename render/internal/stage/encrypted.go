package stage

import (
	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/sops"
)

// unseal puts stand-ins or the real values in the place of a SOPS file's ciphertext.
// The MAC covers the file as written. Placeholders are filled before the values
// go in, so that none is ever searched for one. Any other file stays as filled.
func (s *stager) unseal(name string, written, filled []byte) ([]byte, error) {
	original, err := sops.Parse(name, written)
	if original == nil {
		return filled, err
	}
	f, err := sops.Parse(name, filled)
	if f == nil {
		return filled, err
	}
	s.decryptions++
	if s.Secrets == nil {
		return f.Conceal()
	}
	values, err := original.Decrypt(s.Secrets.Keys())
	if err != nil {
		return nil, err
	}
	return f.Reveal(values)
}

func stray(pos fault.Pos) error {
	return pos.Fault("keep it in a manifest, patch, values file or generator's file as sops wrote it, with its sops metadata",
		"this is SOPS ciphertext that cannot be decrypted here, and ciphertext is never applied").Vouched()
}

func (d document) refuseCiphertext() error {
	if n := d.first(func(n *yaml.Node) bool { return sops.Ciphertext.MatchString(n.Value) }); n != nil {
		return stray(d.at(n))
	}
	return nil
}

// refuseHiddenIdentity holds an object to being known without a key.
func (d document) refuseHiddenIdentity(object *yaml.Node) error {
	metadata := field(object, "metadata")
	for _, n := range []*yaml.Node{field(object, "apiVersion"), field(object, "kind"), field(metadata, "name"), field(metadata, "namespace")} {
		if sops.StandIn.MatchString(n.Value) {
			return d.at(n).Fault("keep them in the clear, as with sops --encrypted-regex '^(data|stringData)$'",
				"an object's apiVersion, kind, name or namespace is encrypted")
		}
	}
	return nil
}
