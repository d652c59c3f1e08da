package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readSecret returns the one line in a flag's file. No error quotes it, or the
// file's name: that may be the secret, given by mistake.
func readSecret(flag, file string) (string, error) {
	const longest = 16 << 10
	f, err := os.Open(file)
	var data []byte
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), longest+1))
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		err = cause.Err
	}
	switch secret := strings.TrimSpace(string(data)); {
	case err != nil:
		return "", fmt.Errorf("%s cannot be read: %w; name a file that holds the secret", flag, err)
	case secret == "":
		return "", fmt.Errorf("%s is empty; put the secret in it", flag)
	case len(data) > longest || strings.ContainsAny(secret, "\r\n\x00"):
		return "", fmt.Errorf("%s is not one line of text, up to 16 KiB; put nothing but the secret in it", flag)
	default:
		return secret, nil
	}
}
