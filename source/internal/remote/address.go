package remote

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"unicode"
)

// An Address is an HTTP URL with its credentials set apart, so that they
// cannot reach a message by way of it.
type Address struct {
	url            string
	user, password string
}

// ParseAddress parses an http or https URL. Its errors never quote it.
func ParseAddress(text string) (Address, error) {
	u, err := url.Parse(text)
	// An unescaped / ? or # in a password moves the rest of it out of the user's part.
	if err != nil || u.Hostname() == "" || strings.Contains(u.EscapedPath(), "@") || strings.ContainsAny(text, "?#") {
		return Address{}, errors.New("invalid repository URL; write it as https://USER:PASSWORD@HOST/PATH, with any of @ / ? # % in a part percent-encoded")
	}
	var a Address
	if u.User != nil {
		a.user = u.User.Username()
		a.password, _ = u.User.Password()
	}
	u.User = nil
	a.url = strings.TrimRight(u.String(), "/")
	return a, nil
}

// String returns the URL without credentials.
func (a Address) String() string { return a.url }

func (a Address) hasCredentials() bool { return a.user != "" || a.password != "" }

// quote makes a server's words fit for one line of a message.
func (a Address) quote(words string) string {
	secrets := []string{a.password}
	if a.hasCredentials() {
		secrets = []string{base64.StdEncoding.EncodeToString([]byte(a.user + ":" + a.password)), a.password}
	}
	const shortestToken = 16 // some hosts take a token in place of the user's name
	if a.password == "" || len(a.user) >= shortestToken {
		secrets = append(secrets, a.user)
	}
	for _, secret := range secrets {
		if secret != "" {
			words = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(words)
		}
	}
	fields := strings.FieldsFunc(words, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	words = strings.Join(fields, " ")
	if runes := []rune(words); len(runes) > 1000 {
		words = string(runes[:1000]) + "..."
	}
	return words
}
