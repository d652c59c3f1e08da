package signature

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/crypto/ssh"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Signer signs commits with one private key.
type Signer struct {
	sign func(payload []byte) (armored string, _ error)
}

var errPassphrase = errors.New("has a passphrase; give upkeep a key of its own, without one")

// ReadSigner reads an SSH private key, or an armored OpenPGP one.
func ReadSigner(file string) (*Signer, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, openpgp.PrivateKeyType) {
		s, err := readPGPSigner(text)
		if err != nil {
			return nil, fmt.Errorf("%s %w", file, err)
		}
		return &Signer{s.sign}, nil
	}
	key, err := ssh.ParsePrivateKey([]byte(text))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf("%s %w", file, errPassphrase)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a private key; give an SSH key's file without .pub, or what gpg --export-secret-keys --armor prints", file)
	}
	return &Signer{sshSigner{key}.sign}, nil
}

// Sign adds a signature to a commit that is otherwise complete.
func (s *Signer) Sign(c *object.Commit) error {
	signed, err := objects.Bytes(c.EncodeWithoutSignature)
	if err == nil {
		c.PGPSignature, err = s.sign(signed)
	}
	return err
}
