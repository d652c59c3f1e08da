package print

import (
	"regexp"
	"strings"
)

var shellSafe = regexp.MustCompile(`^[\pL\pN_./:@+-]+$`)

// ShellLine quotes a command's words, so that it can be pasted into a shell.
func ShellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !shellSafe.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
