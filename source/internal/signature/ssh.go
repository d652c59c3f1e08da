package signature

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// namespace keeps a signature that was made for a file or a mail from passing for a commit's.
const namespace = "git"

// An allowedSigner is a line of an allowed_signers or authorized_keys file.
type allowedSigner struct {
	key           ssh.PublicKey
	after, before time.Time // zero for no bound
}

var principals = regexp.MustCompile(`^("[^"]*"|\S+)\s+`)

// addSSH reads "[PRINCIPALS] [OPTIONS] TYPE KEY [COMMENT]". Principals are only labels.
func (k *Keys) addSSH(line string) error {
	if line[0] == '@' {
		return errors.New("a marker such as @revoked is not supported; to revoke a key, delete its line")
	}
	// With one field before the key, principals read as options that have no value.
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	named := err != nil
	if named {
		key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(principals.ReplaceAllString(line, "")))
	}
	if err != nil {
		return errors.New("this is not a public key; write an SSH key on one line, or paste what gpg --export --armor prints")
	}
	signer, forGit := allowedSigner{key: key}, true
	for _, option := range options {
		name, value, hasValue := strings.Cut(option, "=")
		switch value = strings.Trim(value, `"`); strings.ToLower(name) {
		case "cert-authority":
			err = errors.New("certificate authorities are not supported; list the signers' own keys")
		case "namespaces":
			forGit = matches(value, namespace)
		case "valid-after":
			signer.after, err = parseTime(value)
		case "valid-before", "expiry-time":
			signer.before, err = parseTime(value)
		default:
			if hasValue || named {
				err = fmt.Errorf("unknown option %.40q; the options are namespaces, valid-after and valid-before", name)
			}
		}
		if err != nil {
			return err
		}
	}
	if forGit {
		k.ssh = append(k.ssh, signer)
	}
	return nil
}

// matches applies one of OpenSSH's pattern lists.
func matches(patterns, text string) (matched bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if ok, _ := path.Match(pattern, text); ok && negated {
			return false
		} else if ok {
			matched = true
		}
	}
	return matched
}

func parseTime(text string) (time.Time, error) {
	digits, zone := strings.TrimRight(text, "Zz"), time.Local
	if digits != text {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if t, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time; write one such as 20270131Z or 202701311800Z", text)
}

func (k *Keys) verifySSH(signed []byte, armored string, now time.Time) error {
	sig, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return errMalformed
	}
	if sshsig.Verify(bytes.NewReader(signed), sig, sig.PublicKey, sig.HashAlgorithm, namespace) != nil {
		return errMismatch
	}
	fault := "is not trusted"
	for _, s := range k.ssh {
		switch {
		case !bytes.Equal(s.key.Marshal(), sig.PublicKey.Marshal()):
		case now.Before(s.after):
			fault = "is not valid yet"
		case !s.before.IsZero() && now.After(s.before):
			fault = "has expired"
		default:
			return nil
		}
	}
	return fmt.Errorf("is signed with SSH key %s, which %s", ssh.FingerprintSHA256(sig.PublicKey), fault)
}

type sshSigner struct{ key ssh.Signer }

func (s sshSigner) sign(signed []byte) (string, error) {
	sig, err := sshsig.Sign(bytes.NewReader(signed), s.key, sshsig.HashSHA512, namespace)
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(sig)), nil
}
