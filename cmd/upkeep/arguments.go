package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/source/format"
)

// knownCommand refuses what is left once the words that name commands are taken.
func knownCommand(cmd *cobra.Command, rest []string) error {
	if len(rest) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if nearest, ok := format.Nearest(rest[0], names); ok {
		return fmt.Errorf("there is no command %q; did you mean %q?", rest[0], nearest)
	}
	return fmt.Errorf("there is no command %q; see %s --help", rest[0], cmd.CommandPath())
}

// takes bounds the number of arguments. The words go on from "COMMAND takes".
func takes(least, most int, words string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("%s takes %s; see %s --help", cmd.Name(), words, cmd.CommandPath())
		}
		return nil
	}
}

var (
	noArguments = takes(0, 0, "no arguments")
	oneCluster  = takes(0, 1, "at most one cluster, or several with -l")
)

// parseSubject takes a bare name for a component's.
func parseSubject(text string) (format.Subject, error) {
	switch subject := format.Subject(text); {
	case text == "" || subject == format.WholeCluster || subject.Valid() || subject.IsNode() && text != "node/":
		return subject, nil
	case !strings.Contains(text, "/"):
		return format.ComponentSubject(text), nil
	}
	return "", fmt.Errorf("%q is not a subject; write cluster, control-plane, pool/NAME, node/NAME or component/NAME", text)
}
