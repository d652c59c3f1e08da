package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	hostsdb "github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hosts recognises one server by known_hosts files. Nothing turns that off,
// and upkeep never adds to them.
type hosts struct {
	db     *hostsdb.HostKeyDB
	target *sshTarget
	addTo  string // the file to name in a remedy
}

// loadHosts reads the named file, or else those that ssh reads.
func loadHosts(named file, target *sshTarget) (*hosts, error) {
	h, paths := &hosts{target: target, addTo: named.path}, []string{named.path}
	if named.path == "" {
		h.addTo, paths = "~/.ssh/known_hosts", existing(inSSHFolder("known_hosts"), "/etc/ssh/ssh_known_hosts")
	} else if raw, err := named.bytes(); err != nil {
		return nil, err
	} else if !bytes.Equal(raw, decode(raw)) {
		// The parser takes only a file's name, and would lose a line in silence.
		return nil, fmt.Errorf("%s starts with a byte-order mark, which ssh does not take either; save it as plain UTF-8", named)
	}
	var err error
	if h.db, err = hostsdb.NewDB(paths...); err != nil {
		return nil, fmt.Errorf("cannot read the known hosts: %w; write the file with ssh-keyscan, or name another with --known-hosts-file", err)
	}
	return h, nil
}

// inSSHFolder returns "" if there is no home folder.
func inSSHFolder(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".ssh", name)
}

func existing(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

// algorithms puts first the kinds of key that are known for the server, which
// may have others too. The rest let check say what the server has instead.
func (h *hosts) algorithms() []string {
	known := h.db.HostKeyAlgorithms(h.target.hostPort())
	for _, other := range []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256} {
		if !slices.Contains(known, other) {
			known = append(known, other)
		}
	}
	return known
}

type untrustedHost struct{ error }

// check is an [ssh.HostKeyCallback].
func (h *hosts) check(hostPort string, remote net.Addr, key ssh.PublicKey) error {
	err := h.db.HostKeyCallback()(hostPort, remote, key)
	if err == nil {
		return nil
	}
	name, scan := knownhosts.Normalize(hostPort), "ssh-keyscan "+h.target.host
	if h.target.port != "22" {
		scan = "ssh-keyscan -p " + h.target.port + " " + h.target.host
	}
	has := fmt.Sprintf("%s has the %s key %s", name, key.Type(), ssh.FingerprintSHA256(key))
	mismatch, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case ok && len(mismatch.Want) == 0:
		err = fmt.Errorf("unknown host: %s, and is not in %s; check that fingerprint with the host's owner, then run %s >> %s", has, h.addTo, scan, h.addTo)
	case ok:
		err = fmt.Errorf("the host key has changed: %s, not the one at %s:%d, so this may be an impostor; if the host's owner confirms that fingerprint, replace the line with the output of %s",
			has, mismatch.Want[0].Filename, mismatch.Want[0].Line, scan)
	default: // revoked, or a certificate that is not valid
		err = fmt.Errorf("untrusted host: %s: %s; ask the host's owner for its current key", has, secrets{}.quote(err.Error()))
	}
	return untrustedHost{err}
}
