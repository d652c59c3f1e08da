// Package signature checks and makes the SSH and OpenPGP signatures of commits,
// in the form that git uses. Start at [ReadKeys] and [ReadSigner].
//
// No error quotes a key file, which may be a private one given by mistake.
package signature

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

const (
	largestFile = 4 << 20
	// clockSlack is how far a signer's clock may be ahead of ours.
	clockSlack = 5 * time.Minute
)

// Keys are the public keys whose signatures count.
type Keys struct {
	ssh []allowedSigner
	pgp openpgp.EntityList
}

// ReadKeys reads a file, or every file in a folder. Any fault fails them all: a
// line that was passed over could be the one that limits or revokes a key.
func ReadKeys(name string) (*Keys, error) {
	files := []string{name}
	if entries, err := os.ReadDir(name); err == nil {
		files = nil
		for _, e := range entries {
			// A mounted ConfigMap or Secret is links beside hidden folders.
			file := filepath.Join(name, e.Name())
			if info, err := os.Stat(file); !strings.HasPrefix(e.Name(), ".") && (err != nil || !info.IsDir()) {
				files = append(files, file)
			}
		}
	}
	k := &Keys{}
	for _, file := range files {
		text, err := readText(file)
		if err != nil {
			return nil, err
		}
		if line, err := k.parse(text); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, line, err)
		}
	}
	if len(k.ssh)+len(k.pgp) == 0 {
		return nil, fmt.Errorf("%s holds no key that may sign commits; add SSH or OpenPGP public keys", name)
	}
	return k, nil
}

// parse adds a file's keys. With an error comes its line.
func (k *Keys) parse(text string) (int, error) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		var err error
		first := i
		switch line := strings.TrimSpace(lines[i]); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "-----BEGIN") && strings.Contains(line, "PRIVATE KEY"):
			err = errors.New("this is a private key; give its public half")
		case line == "-----BEGIN "+openpgp.PublicKeyType+"-----":
			for i < len(lines)-1 && !strings.HasPrefix(strings.TrimSpace(lines[i]), "-----END") {
				i++
			}
			err = k.addPGP(strings.Join(lines[first:i+1], "\n"))
		default:
			err = k.addSSH(line)
		}
		if err != nil {
			return first + 1, err
		}
	}
	return 0, nil
}

func readText(name string) (string, error) {
	// A pipe could be read only once, and keys are read again and again.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file; keep the key in one", name)
	}
	file, err := os.Open(name)
	if err != nil {
		if strings.ContainsAny(name, "\n") || strings.HasPrefix(name, "-----") {
			return "", errors.New("this takes the name of a file, not the key itself")
		}
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), largestFile+1))
	if len(data) > largestFile {
		return "", fmt.Errorf("%s is larger than 4 MiB; keep only keys in it", name)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}

// Verify returns nil if a key that is good now has signed the commit. The
// commit's own date does not count, since whoever has an expired key can choose it.
// The error completes the sentence "the commit…", and is the same on every try.
func (k *Keys) Verify(c *object.Commit, now time.Time) error {
	if c.PGPSignature == "" {
		return errors.New("is not signed")
	}
	signed, err := objects.Bytes(c.EncodeWithoutSignature)
	switch {
	case err != nil:
		return errMalformed
	case strings.HasPrefix(c.PGPSignature, "-----BEGIN SSH SIGNATURE-----"):
		return k.verifySSH(signed, c.PGPSignature, now)
	case strings.HasPrefix(c.PGPSignature, "-----BEGIN "+openpgp.SignatureType+"-----"):
		return k.verifyPGP(signed, c.PGPSignature, now)
	}
	return errors.New("has a signature that is neither SSH nor OpenPGP")
}

var (
	errMalformed = errors.New("has a signature that cannot be read")
	errMismatch  = errors.New("does not match its signature")
)
