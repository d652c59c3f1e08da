package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// keys are what a connection offers to the server.
type keys struct {
	signers []ssh.Signer
	names   []string // where they are from
	skipped []string // usual files that only an agent could use
}

// loadKeys returns the named key alone, or else the agent's and then those of
// the usual files. The agent's are usable until ctx ends.
func loadKeys(ctx context.Context, named file) (*keys, error) {
	k := &keys{}
	if named.path != "" {
		key, err := readKey(named)
		if err != nil {
			return nil, err
		}
		if key.signer == nil {
			key.signer = signerFor(key.public, agentKeys(ctx))
		}
		if key.signer == nil {
			return nil, fmt.Errorf("%s %s; add the key to ssh-agent, or give a private key without a passphrase", named, key.lacks)
		}
		k.add(named.path, key.signer)
		return k, nil
	}
	if k.signers = agentKeys(ctx); len(k.signers) > 0 {
		k.names = []string{"ssh-agent"}
	}
	for _, path := range existing(inSSHFolder("id_ed25519"), inSSHFolder("id_ecdsa"), inSSHFolder("id_rsa")) {
		switch key, _ := readKey(file{path: path}); { // like ssh, go on to the next
		case signerFor(key.public, k.signers) != nil:
		case key.signer != nil:
			k.add(path, key.signer)
		default:
			k.skipped = append(k.skipped, path)
		}
	}
	return k, nil
}

// add offers a key, and before it any certificate that lies beside its file.
func (k *keys) add(path string, signer ssh.Signer) {
	text, _ := file{path: strings.TrimSuffix(path, ".pub") + "-cert.pub"}.read() // usually absent
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	if certificate, ok := public.(*ssh.Certificate); ok {
		if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
			k.signers = append(k.signers, certified)
		}
	}
	k.signers, k.names = append(k.signers, signer), append(k.names, path)
}

// rejection says of a server that it took none of the keys, and what to do.
func (k *keys) rejection() string {
	cause, remedy := "wants a key, and there is none", "name one with --ssh-key-file, or add one to ssh-agent"
	switch len(k.signers) {
	case 0:
	case 1:
		cause = fmt.Sprintf("did not accept the key %s from %s", ssh.FingerprintSHA256(k.signers[0].PublicKey()), k.names[0])
		remedy = "check the user's name and add the key to the host, or name another with --ssh-key-file"
	default:
		cause = "accepted no key from " + strings.Join(k.names, ", ")
		remedy = "check the user's name, and name the right key with --ssh-key-file"
	}
	if len(k.skipped) > 0 {
		remedy += fmt.Sprintf(" (upkeep cannot unlock %s: run ssh-add)", strings.Join(k.skipped, ", "))
	}
	return cause + "; " + remedy
}

// A keyFile gives a signer, or else names a key that an agent may hold.
type keyFile struct {
	signer ssh.Signer
	public ssh.PublicKey // nil if even that is encrypted
	lacks  string        // why there is no signer
}

func readKey(f file) (keyFile, error) {
	text, err := f.read()
	if err != nil {
		return keyFile{}, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err == nil {
		return keyFile{signer: signer, public: signer.PublicKey()}, nil
	}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return keyFile{public: locked.PublicKey, lacks: "has a passphrase, which upkeep never asks for"}, nil
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		return keyFile{public: public, lacks: "is a public key"}, nil
	}
	return keyFile{}, fmt.Errorf("%s is not a key that upkeep can read; give an Ed25519, ECDSA or RSA private key as ssh-keygen writes it, line breaks included", f)
}

// agentKeys returns none if there is no agent, or it does not answer: a stale SSH_AUTH_SOCK is common.
func agentKeys(ctx context.Context) []ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	signers, _ := agent.NewClient(conn).Signers()
	return signers
}

func signerFor(public ssh.PublicKey, among []ssh.Signer) ssh.Signer {
	i := slices.IndexFunc(among, func(s ssh.Signer) bool {
		return public != nil && bytes.Equal(s.PublicKey().Marshal(), public.Marshal())
	})
	if i < 0 {
		return nil
	}
	return among[i]
}
