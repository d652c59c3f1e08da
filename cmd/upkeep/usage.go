package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/source/format"
)

// addBuiltIns adds cobra's own commands, with examples. As they come, they
// answer a mistyped argument with help and exit code 0.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	examples := map[string]string{
		"bash":       "  source <(upkeep completion bash)",
		"zsh":        "  source <(upkeep completion zsh)",
		"fish":       "  upkeep completion fish | source",
		"powershell": "  upkeep completion powershell | Out-String | Invoke-Expression",
	}
	completion.Example, completion.Args, completion.RunE = examples["bash"], knownCommand, showHelp
	for _, shell := range completion.Commands() {
		shell.Example, shell.Args = examples[shell.Name()], noArguments
	}

	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  upkeep help plan"
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, _ := root.Find(args)
		return knownCommand(topic, rest)
	}
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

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

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments; see %s --help", cmd.Name(), cmd.CommandPath())
	}
	return nil
}
