// Package sops reads the files that SOPS has encrypted with age.
//
// Start at [Parse]. SOPS' own module links the SDK of every cloud, which would
// add 29 MB to upkeep and to its memory. Its format is small and stable, so it is
// read here with age's library and AES-GCM, and tested against the sops program.
package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

const standInPrefix = "encrypted"

var (
	// Ciphertext finds an encrypted value in any text.
	Ciphertext = regexp.MustCompile(`ENC\[AES256_GCM,data:([\w+/=]*),iv:([\w+/=]+),tag:([\w+/=]*)(?:,type:(\w+)\])?`)
	// StandIn finds what [File.Conceal] has put in the place of a text.
	StandIn = regexp.MustCompile(standInPrefix + `[0-9a-f]{7}`)
)

// A File is an encrypted file, parsed. It is good for one call of Conceal or Reveal.
type File struct {
	name  string
	parts []*part
	// write returns the file as `sops --decrypt` would, with its leaves as they are now.
	write func() ([]byte, error)
}

// A part is what was encrypted in one go: all of the file, unless several were joined.
type part struct {
	metadata
	leaves []leaf
}

type metadata struct {
	Age          []stanza
	KeyGroups    []struct{ Age []stanza } `yaml:"key_groups"`
	LastModified string
	MAC          string
	// MACOnlyEncrypted leaves the values that are in the clear out of the MAC.
	MACOnlyEncrypted bool `yaml:"mac_only_encrypted"`
}

// A stanza is the file's key, encrypted for one recipient.
type stanza struct{ Recipient, Enc string }

// A leaf is a value or a comment, encrypted or not.
type leaf struct {
	path    []string
	text    string // as the MAC takes it, if it is in the clear
	comment bool
	set     func(Value)
}

// A Value is what a ciphertext holds.
type Value struct {
	Text string
	// Type is str, int, float, bool, time, bytes or comment.
	Type string
}

func (l leaf) sealed() []string {
	if m := Ciphertext.FindStringSubmatch(l.text); m != nil && m[0] == strings.TrimSpace(l.text) {
		return m
	}
	return nil
}

// Parse returns nil for a file that SOPS has not encrypted. It goes by the content,
// and by the name only to tell JSON from a binary file, which SOPS wraps in JSON.
func Parse(name string, content []byte) (*File, error) {
	if !Ciphertext.Match(content) {
		return nil, nil
	}
	read := readYAML
	switch {
	case dotenvMAC.Match(content):
		read = readDotenv
	case iniSection.Match(content):
		read = readINI
	}
	f, err := read(name, content)
	if err != nil || len(f.parts) == 0 {
		return nil, err
	}
	for _, p := range f.parts {
		if len(p.KeyGroups) == 1 {
			p.Age = p.KeyGroups[0].Age
		}
		switch {
		case len(p.KeyGroups) > 1:
			return nil, f.fault("encrypt it for one group that has an age recipient", "its key is split among several key groups")
		case len(p.Age) == 0:
			return nil, f.fault("add an age recipient to .sops.yaml, and run sops updatekeys", "it is not encrypted for any age key, and upkeep uses no other kind")
		}
	}
	return f, nil
}

func (f *File) fault(remedy, cause string, args ...any) *fault.Fault {
	return fault.Pos{File: f.name}.Fault(remedy, cause, args...).Vouched()
}

// Conceal returns the file with a stand-in for each encrypted value. It needs no key.
func (f *File) Conceal() ([]byte, error) {
	for _, p := range f.parts {
		for _, l := range p.leaves {
			if m := l.sealed(); m != nil {
				l.set(standIn(m))
			}
		}
	}
	return f.write()
}

// standIn changes when the ciphertext does, and is as like the value as anyone
// can tell: SOPS hides neither its type nor its length, and so hides no switch.
func standIn(m []string) Value {
	data, _ := base64.StdEncoding.DecodeString(m[1])
	noise := sha3.SumSHAKE128([]byte(m[0]), len(data)+16)
	v := Value{Type: m[4]}
	switch v.Type {
	case "bool":
		v.Text = macBool(len(data) == len("True"))
	case "int", "float":
		for _, b := range noise[:min(max(len(data), 1), 9)] {
			v.Text += string('1' + rune(b%9))
		}
	case "time":
		v.Text = "1970-01-01T00:00:00Z"
	default: // It is valid as base64 where the value is.
		v.Text = (standInPrefix + hex.EncodeToString(noise))[:max(len(data), 16)]
	}
	return v
}

func macBool(on bool) string {
	if on {
		return "True"
	}
	return "False"
}

// Decrypt returns the value of each ciphertext, once the MAC has vouched for them all.
func (f *File) Decrypt(keys Keys) (map[string]Value, error) {
	values := map[string]Value{}
	for _, p := range f.parts {
		block, err := keys.unwrap(p.Age)
		if err != nil {
			return nil, f.fault(err.Remedy, "%s", err.Message)
		}
		if !p.decrypt(block, values) {
			return nil, f.fault("restore it, and edit it only with sops", "it has been changed since SOPS encrypted it: its MAC does not match")
		}
	}
	return values, nil
}

func (p *part) decrypt(key []byte, values map[string]Value) bool {
	block, err := aes.NewCipher(key)
	if err != nil {
		return false
	}
	hash := sha512.New()
	if p.MACOnlyEncrypted {
		mark := sha256.Sum256([]byte("sops"))
		hash.Write(mark[:])
	}
	for _, l := range p.leaves {
		m := l.sealed()
		if m == nil {
			if !l.comment && !p.MACOnlyEncrypted {
				hash.Write([]byte(l.text))
			}
			continue
		}
		// A value is bound to its path. Parsers differ in which node they give a comment to.
		text, ok := open(block, m, strings.Join(l.path, ":")+":")
		for n := len(l.path) - 1; l.comment && !ok && n >= 0; n-- {
			text, ok = open(block, m, strings.Join(l.path[:n], ":")+":")
		}
		if values[l.text] = (Value{text, m[4]}); l.comment {
			continue
		} else if !ok {
			return false
		}
		if m[4] != "comment" {
			hash.Write([]byte(text))
		}
	}
	modified, err := time.Parse(time.RFC3339, p.LastModified)
	m := Ciphertext.FindStringSubmatch(p.MAC)
	if err != nil || m == nil {
		return false
	}
	mac, ok := open(block, m, modified.Format(time.RFC3339))
	return ok && mac == fmt.Sprintf("%X", hash.Sum(nil))
}

// open decrypts a match of Ciphertext.
func open(block cipher.Block, m []string, boundTo string) (string, bool) {
	var data, iv, tag []byte
	for i, part := range []*[]byte{&data, &iv, &tag} {
		*part, _ = base64.StdEncoding.DecodeString(m[i+1]) // What is cut short does not authenticate.
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(iv))
	if err != nil {
		return "", false
	}
	text, err := gcm.Open(nil, iv, append(data, tag...), []byte(boundTo))
	return string(text), err == nil
}

// Reveal returns the file with values in the place of their ciphertexts. They may
// come from the file as it was before its placeholders were filled.
func (f *File) Reveal(values map[string]Value) ([]byte, error) {
	for _, p := range f.parts {
		for _, l := range p.leaves {
			if v, ok := values[l.text]; ok {
				l.set(v)
			} else if l.sealed() != nil {
				return nil, f.fault("take it out of the variable", "a placeholder has brought ciphertext into it")
			}
		}
	}
	return f.write()
}
