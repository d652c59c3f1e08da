package sops

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// Keys are age identities, or the reason why there are none. The zero value has none.
type Keys struct {
	identities []age.Identity
	problem    *fault.Fault
}

// ReadKeys takes those in a file and those in a text. Either may be "".
// No message names the file, as a key is easily given in its place.
func ReadKeys(file, text string) Keys {
	if file != "" {
		const remedy = "check --age-key-file or $SOPS_AGE_KEY_FILE"
		content, err := os.ReadFile(file)
		if err != nil {
			why := "cannot be read"
			if errors.Is(err, fs.ErrNotExist) {
				why = "does not exist"
			}
			return Keys{problem: fault.New(remedy, "it is encrypted with SOPS, and the file of age keys %s", why)}
		}
		content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // The parser refuses what is not text.
		if text = string(content) + "\n" + text; strings.TrimSpace(text) == "" {
			return Keys{problem: fault.New(remedy, "it is encrypted with SOPS, and the file of age keys is empty")}
		}
	}
	if text == "" {
		return Keys{}
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	var keys Keys
	var err error
	if keys.identities, err = age.ParseIdentities(strings.NewReader(strings.Join(lines, "\n"))); err != nil {
		keys.problem = fault.New("give the output of age-keygen: lines that begin with AGE-SECRET-KEY-, and comments",
			"it is encrypted with SOPS, and what upkeep was given as age keys is something else")
	}
	return keys
}

// unwrap returns a file's own key.
func (k Keys) unwrap(stanzas []stanza) ([]byte, *fault.Fault) {
	if k.problem != nil {
		return nil, k.problem
	}
	if len(k.identities) == 0 {
		return nil, fault.New("run upkeep with --age-key-file, $SOPS_AGE_KEY_FILE or $SOPS_AGE_KEY", "it is encrypted with SOPS, and upkeep has no age key")
	}
	var recipients []string
	for _, s := range stanzas {
		if plain, err := age.Decrypt(armor.NewReader(strings.NewReader(s.Enc)), k.identities...); err == nil {
			if key, err := io.ReadAll(plain); err == nil {
				return key, nil
			}
		}
		recipients = append(recipients, s.Recipient)
	}
	return nil, fault.New("add upkeep's recipient to .sops.yaml and run sops updatekeys, or give upkeep one of those keys",
		"none of upkeep's age keys opens it; it is encrypted for %s", strings.Join(recipients, ", "))
}
