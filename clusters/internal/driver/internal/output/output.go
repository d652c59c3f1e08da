// Package output makes what a driver has printed fit for a status file, which
// everyone who can read the repository will see. Start at [Tail].
package output

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

const (
	mostLines, mostBytes = 12, 1500
	masked               = "***"
	// shortest is the length below which a value is more likely a word than a secret.
	shortest = 4

	secretWord = `(?:secret|token|passw(?:or)?d|passphrase|credential|signature|connection[_-]?string|(?:api|access|account|private|client|certificate|age)[_-]?key|[_-](?:key|pass|pwd|pat|auth)\b)`
	secretKey  = `[\w.-]*` + secretWord + `[\w.-]*`
	value      = `(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s&]+)`
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWord + `|^(?:key|pass|pat|auth)$`)
	// placeName is for variables that only say where a secret is.
	placeName = regexp.MustCompile(`(?i)_(?:file|path|dir|sock)$`)

	// Each shape is masked from the end of its first group.
	shapes = []*regexp.Regexp{
		regexp.MustCompile(`()(?:[A-Za-z0-9+/=]+\n)+-----END [A-Z0-9 ]+-----`), // a PEM block whose start has scrolled away
		regexp.MustCompile(`()\bLS0tLS1CRUdJTi[A-Za-z0-9+/=]+`),                // one in base64, as in a kubeconfig
		regexp.MustCompile(`(?i)(\bauthorization["']?[ \t]*[:=][ \t]*)[^\n]+`),
		regexp.MustCompile(`(?i)(\bbearer[ \t]+)[\w.~+/=-]{8,}`),
		regexp.MustCompile(`()\beyJ[\w-]{5,}\.[\w-]+\.[\w-]*`),        // JWT
		regexp.MustCompile(`()\b[a-z0-9]{6}\.[a-z0-9]{16}\b`),         // bootstrap token
		regexp.MustCompile(`()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`),         // AWS
		regexp.MustCompile(`()\b(?:AIza[\w-]{35}|ya29\.[\w.-]{20,})`), // Google
		regexp.MustCompile(`()\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hvs\.|dop_v1_|k8s-aws-v1\.|AGE-SECRET-KEY-)[\w-]{16,}`),
		regexp.MustCompile(`(?i)((?:` + secretKey + `|\bsig|\bpwd)\\?["']?[ \t]*(?:=>|[=:])[ \t]*)` + value),
		regexp.MustCompile(`(?i)((?:^|\s)-` + secretKey + `[ \t]+)` + value),
	}
	pemBlock       = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]+-----.*?(?:-----END [A-Z0-9 ]+-----|\z)`)
	urlCredentials = regexp.MustCompile(`(://)[^\s/]+@`)
)

// Tail returns the last few lines of text, plain and masked. Secrets are masked
// first, since one that has been cut in two would not be recognised.
func Tail(text string, env []string) string {
	var lines []string
	for line := range strings.Lines(Mask(plain(text), env)) {
		if line = strings.TrimRightFunc(line, unicode.IsSpace); line != "" {
			lines = append(lines, line)
		}
	}
	tail := strings.Join(lines[max(len(lines)-mostLines, 0):], "\n")
	if over := len(tail) - mostBytes; over > 0 {
		const cut = "…"
		tail = cut + strings.ToValidUTF8(tail[over+len(cut):], "")
	}
	return tail
}

// plain leaves what a terminal would show: no colours, and the last state of a progress bar.
func plain(text string) string {
	lines := strings.Split(strings.ToValidUTF8(text, "\uFFFD"), "\n")
	for i, line := range lines {
		line = strings.TrimRight(ansi.Strip(line), "\r")
		lines[i] = strings.Map(func(r rune) rune {
			if r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
				return -1
			}
			return r
		}, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return strings.Join(lines, "\n")
}

// Mask hides whatever has the shape of a secret, and the values of those
// NAME=value pairs of env whose names suggest one.
func Mask(text string, env []string) string {
	// Whole blocks go first: masking a known line of one could hide its start.
	text = pemBlock.ReplaceAllString(text, masked)
	for _, secret := range secrets(env) {
		text = strings.ReplaceAll(text, secret, masked)
	}
	text = urlCredentials.ReplaceAllString(text, "${1}"+masked+"@")
	for _, shape := range shapes {
		text = shape.ReplaceAllString(text, "${1}"+masked)
	}
	return text
}

// secrets are the lines of secret values, the longest first, as one may hold another.
func secrets(env []string) (found []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if !secretName.MatchString(name) || placeName.MatchString(name) {
			continue
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortest && line != "true" && line != "false" {
				found = append(found, line)
			}
		}
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}
