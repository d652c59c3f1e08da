package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Command refuses a command unless it begins with the words of an allowed one.
func Command(subject format.Subject, command, allowed []string) []format.Finding {
	permits := func(text string) bool {
		words := strings.Fields(text)
		return len(words) > 0 && len(words) <= len(command) && slices.Equal(words, command[:len(words)])
	}
	if len(command) == 0 || slices.ContainsFunc(allowed, permits) {
		return nil
	}
	// Arguments may be private, so the finding quotes only the leading plain words.
	words := command[:1]
	for _, word := range command[1:min(len(command), 2)] {
		if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
			words = command[:2]
		}
	}
	start := strings.Join(words, " ")
	return []format.Finding{{
		Subject: subject, Reason: format.CommandNotAllowed,
		Message: fmt.Sprintf("the command that begins %q is not one that this upkeep may run", start),
		Remedy:  fmt.Sprintf("start upkeep with --allow-command %q", start),
	}}
}
