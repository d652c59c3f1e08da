package remote

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// An Address is a repository on a server. Its credentials are set apart, so
// that they cannot reach a message by way of it.
type Address struct {
	text string

	// One of these is set.
	http *url.URL
	ssh  *sshTarget

	user, password string // from an HTTP URL
}

type sshTarget struct{ user, host, port, path string }

func (t *sshTarget) hostPort() string { return net.JoinHostPort(t.host, t.port) }

// String returns the address without credentials.
func (a Address) String() string { return a.text }

// ParseHTTP parses an http or https URL. Its errors never quote it.
func ParseHTTP(text string) (Address, error) {
	u, err := url.Parse(text)
	// An unescaped / ? or # in a password moves the rest of it out of the user's part.
	if err != nil || u.Hostname() == "" || strings.Contains(u.EscapedPath(), "@") || strings.ContainsAny(text, "?#") {
		return Address{}, errors.New("invalid repository URL; write it as https://HOST/PATH, with any of @ / ? # % in a user or password percent-encoded")
	}
	a := Address{http: u, user: u.User.Username()}
	a.password, _ = u.User.Password()
	u.User = nil
	a.text = strings.TrimRight(u.String(), "/")
	return a, nil
}

var errSSHAddress = errors.New("invalid SSH address; write it as USER@HOST:PATH or ssh://USER@HOST:PORT/PATH, without a password")

// ParseSSH parses an ssh URL. Its errors never quote it.
func ParseSSH(text string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil || strings.ContainsAny(text, "?#") {
		return Address{}, errSSHAddress
	}
	if _, has := u.User.Password(); has {
		return Address{}, errSSHAddress
	}
	path := u.Path
	if strings.HasPrefix(path, "/~") { // a home folder
		path = path[1:]
	}
	return sshAddress(text, sshTarget{u.User.Username(), u.Hostname(), u.Port(), path})
}

var (
	scpForm  = regexp.MustCompile(`^(?:([^:/\[]+)@)?(?:\[([^\]]+)\]|([^:/@]+)):(.*)$`)
	hostName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// ParseSCP parses USER@HOST:PATH. As for git, brackets hold an IPv6 address or
// HOST:PORT. Its errors never quote the text.
func ParseSCP(text string) (Address, error) {
	part := scpForm.FindStringSubmatch(text)
	if part == nil {
		return Address{}, errSSHAddress
	}
	t := sshTarget{user: part[1], host: part[2] + part[3], path: part[4]}
	if user, host, ok := strings.Cut(t.host, "@"); ok && t.user == "" {
		t.user, t.host = user, host
	}
	if host, port, err := net.SplitHostPort(t.host); err == nil {
		t.host, t.port = host, port
	}
	return sshAddress(text, t)
}

func sshAddress(text string, t sshTarget) (Address, error) {
	t.host, t.port = strings.ToLower(t.host), cmp.Or(t.port, "22")
	_, notIP := netip.ParseAddr(t.host)
	_, notPort := strconv.ParseUint(t.port, 10, 16)
	switch {
	case notIP != nil && !hostName.MatchString(t.host), notPort != nil, strings.Contains(t.user, ":"),
		t.path == "", strings.ContainsFunc(t.user+t.path, unicode.IsControl),
		t.path[0] == '-', // the server's git would take it for an option
		t.user == "" && strings.Contains(t.path, "@"): // USER:PASSWORD@HOST/PATH, a URL that has lost its scheme
		return Address{}, errSSHAddress
	}
	return Address{text: text, ssh: &t}, nil
}
