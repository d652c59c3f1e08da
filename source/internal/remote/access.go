package remote

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Access is source.Access, which describes the fields.
type Access struct {
	SSHKeyFile, KnownHostsFile string

	Username, Token, TokenFile string
	CAFile                     string
	AllowHTTPCredentials       bool

	GitHubAppID, GitHubAppKeyFile, GitHubAppInstallation string
}

// A file is one that a flag names. It is read for each use, so that it can be replaced at any time.
type file struct{ flag, path string }

func (f file) String() string { return f.flag + " " + f.path }

// read returns the file's text.
func (f file) read() ([]byte, error) {
	data, err := f.bytes()
	return decode(data), err
}

func decode(data []byte) []byte {
	text, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), data) // it replaces what is invalid
	return text
}

// bytes returns the file as it is. An error never has any of it, nor a path
// that may be the secret itself, given in place of a file's name.
func (f file) bytes() ([]byte, error) {
	const largest = 16 << 20
	info, err := os.Stat(f.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the file that %s names: %w; give it the path of one", f.flag, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() || info.Size() > largest {
		return nil, fmt.Errorf("%s is not a small, regular file; name one, since it is read again for each connection", f)
	}
	data, err := os.ReadFile(f.path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; let upkeep's user read it", f.flag, err)
	}
	return data, nil
}

// secrets are what must not be repeated if a server says it.
type secrets []string

// with adds a user's name and password, in each form that they are sent in.
func (s secrets) with(user, password string) secrets {
	if user == "" && password == "" {
		return s
	}
	s = append(slices.Clip(s), base64.StdEncoding.EncodeToString([]byte(user+":"+password)), password)
	const shortestToken = 16 // some hosts take a token in place of the user's name
	if password == "" || len(user) >= shortestToken {
		s = append(s, user)
	}
	return s
}

// quote makes a server's words fit for one line of a message.
func (s secrets) quote(words string) string {
	// The longest go first, as one may hold another.
	for _, secret := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return len(b) - len(a) }) {
		if secret != "" {
			words = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***", url.PathEscape(secret), "***").Replace(words)
		}
	}
	fields := strings.FieldsFunc(words, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	words = strings.Join(fields, " ")
	if runes := []rune(words); len(runes) > 1000 {
		words = string(runes[:1000]) + "..."
	}
	return words
}
