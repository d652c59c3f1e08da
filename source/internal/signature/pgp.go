package signature

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// addPGP reads key by key, because the library's key ring passes over any that it cannot read.
func (k *Keys) addPGP(armored string) error {
	errUnreadable := errors.New("this OpenPGP block cannot be read; export the whole key again, with gpg --export --armor")
	block, err := armor.Decode(strings.NewReader(armored))
	if err != nil {
		return errUnreadable
	}
	for packets, found := packet.NewReader(block.Body), false; ; found = true {
		entity, err := openpgp.ReadEntity(packets)
		if errors.Is(err, io.EOF) && found {
			return nil
		} else if err != nil {
			return errUnreadable
		}
		k.pgp = append(k.pgp, entity)
	}
}

func (k *Keys) verifyPGP(signed []byte, armored string, now time.Time) error {
	block, err := armor.Decode(strings.NewReader(armored))
	if err != nil {
		return errMalformed
	}
	raw, err := io.ReadAll(block.Body)
	if err != nil {
		return errMalformed
	}
	first, err := packet.Read(bytes.NewReader(raw))
	sig, ok := first.(*packet.Signature)
	if err != nil || !ok || sig.IssuerKeyId == nil {
		return errMalformed
	}
	if sig.Hash == crypto.SHA1 {
		return errors.New("has a SHA-1 signature, which can be forged")
	}
	because := func(fault string) error {
		return fmt.Errorf("is signed with OpenPGP key %016X, which %s", *sig.IssuerKeyId, fault)
	}
	// A key may be listed twice. A later export can extend it, and no export undoes a revocation.
	good, fault := false, because("is not trusted")
	config := &packet.Config{Time: func() time.Time { return now.Add(clockSlack) }}
	for _, key := range k.pgp.KeysById(*sig.IssuerKeyId) {
		_, err := openpgp.CheckDetachedSignature(openpgp.EntityList{key.Entity}, bytes.NewReader(signed), bytes.NewReader(raw), config)
		switch {
		case errors.Is(err, pgperrors.ErrKeyRevoked):
			return because("has been revoked")
		case errors.Is(err, pgperrors.ErrKeyExpired):
			fault = because("has expired")
		case errors.Is(err, pgperrors.ErrSignatureExpired):
			fault = errors.New("has a signature that has expired, or is dated in the future")
		case errors.Is(err, pgperrors.ErrUnknownIssuer):
			fault = because("is not for signing")
		case err != nil:
			fault = errMismatch
		default:
			good = true
		}
	}
	if good {
		return nil
	}
	return fault
}

type pgpSigner struct{ key *openpgp.Entity }

func readPGPSigner(armored string) (pgpSigner, error) {
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armored))
	if err != nil || len(keys) != 1 {
		return pgpSigner{}, errors.New("does not hold exactly one readable OpenPGP key; export it with gpg --export-secret-keys --armor ID")
	}
	switch key, ok := keys[0].SigningKey(time.Now()); {
	case !ok || key.PrivateKey == nil || key.PrivateKey.Dummy():
		return pgpSigner{}, errors.New("has expired, has been revoked, or cannot sign; renew or replace the key")
	case key.PrivateKey.Encrypted:
		return pgpSigner{}, errPassphrase
	}
	return pgpSigner{keys[0]}, nil
}

func (s pgpSigner) sign(signed []byte) (string, error) {
	var armored strings.Builder
	err := openpgp.ArmoredDetachSign(&armored, s.key, bytes.NewReader(signed), nil)
	return armored.String() + "\n", err
}
