package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A section is a heading in a command's help.
type section string

const (
	ownSection        section = "Flags"
	permissionSection section = "What the repository may do"
	reportSection     section = "Logs and notifications"
	sharedSection     section = "Shared flags"
	gitSection        section = "Git credentials and signatures"
)

var sections = []section{ownSection, permissionSection, reportSection, sharedSection, gitSection}

const sectionKey = "section"

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// addFlags gives a command flags that its help lists under a heading.
func addFlags(cmd *cobra.Command, heading section, flags *pflag.FlagSet, except ...string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(except, flag.Name) {
			flag.Annotations = map[string][]string{sectionKey: {string(heading)}}
			cmd.Flags().AddFlag(flag)
		}
	})
}

func sectionOf(flag *pflag.Flag) section {
	if heading := flag.Annotations[sectionKey]; heading != nil {
		return section(heading[0])
	}
	return ownSection
}

// addCommands gives the root commands that its help lists under a heading.
func addCommands(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading})
	for _, cmd := range commands {
		cmd.GroupID, cmd.Flags().SortFlags = heading, false
		root.AddCommand(cmd)
	}
}

// addHelp finishes a root that has all its commands.
func addHelp(root *cobra.Command) {
	// With hidden copies of its commands' flags, the root can tell where those
	// that come before a command end: upkeep --enable-helm plan.
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if hidden := *flag; root.Flags().Lookup(flag.Name) == nil {
				hidden.Hidden = true
				root.Flags().AddFlag(&hidden)
			}
		})
	}
	root.SetUsageFunc(printUsage)
	root.SetFlagErrorFunc(explainFlagError)

	// As they come, cobra's own commands answer a mistyped argument with help and exit code 0.
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	examples := map[string]string{
		"bash":       "  source <(upkeep completion bash)",
		"zsh":        "  source <(upkeep completion zsh)",
		"fish":       "  upkeep completion fish | source",
		"powershell": "  upkeep completion powershell | Out-String | Invoke-Expression",
	}
	completion.Short = "Print a script that lets your shell complete commands, clusters and components"
	completion.Example, completion.Args, completion.RunE = examples["bash"], knownCommand, showHelp
	for _, shell := range completion.Commands() {
		shell.Example, shell.Args = examples[shell.Name()], noArguments
	}

	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Short, help.Example = "Show a command's flags and examples", "  upkeep help plan"
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, _ := root.Find(args)
		return knownCommand(topic, rest)
	}
}

// printUsage is cobra's own, with flags under headings.
func printUsage(cmd *cobra.Command) error {
	const width = 110
	var text strings.Builder
	paragraph := func(heading, lines string) {
		if lines = strings.TrimRight(lines, "\n"); lines != "" {
			fmt.Fprintf(&text, "\n%s:\n%s\n", heading, lines)
		}
	}
	others := &cobra.Group{Title: "Commands"}
	if len(cmd.Groups()) > 0 {
		others.Title = "Other commands"
	}
	if cmd.HasSubCommands() {
		paragraph("Usage", "  "+cmd.CommandPath()+" COMMAND [flags]")
	} else {
		paragraph("Usage", "  "+cmd.UseLine())
	}
	paragraph("Examples", cmd.Example)
	for _, group := range append(slices.Clone(cmd.Groups()), others) {
		var lines strings.Builder
		for _, sub := range cmd.Commands() {
			if sub.GroupID == group.ID && !sub.Hidden {
				fmt.Fprintf(&lines, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
		paragraph(group.Title, lines.String())
	}
	for _, heading := range sections {
		flags := newFlags()
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if sectionOf(flag) == heading && flag.Name != "help" {
				flags.AddFlag(flag)
			}
		})
		paragraph(string(heading), flags.FlagUsagesWrapped(width))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), strings.TrimPrefix(text.String(), "\n"))
	return err
}

// explainFlagError says which commands take a flag that this one does not, or which flag was meant.
func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	}
	name := unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		flag := cmd.Root().Flags().ShorthandLookup(name[:1])
		if flag == nil {
			return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
		}
		name = flag.Name
	}
	var takers, known []string
	for _, other := range cmd.Root().Commands() {
		if other.Flags().Lookup(name) != nil {
			takers = append(takers, other.Name())
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	switch nearest, near := format.Nearest(name, known); {
	case len(takers) > 0:
		return fmt.Errorf("%s has no use for --%s, which is for %s", cmd.Name(), name, format.List(takers))
	case slices.Contains(known, name+"-file"):
		return fmt.Errorf("%w; did you mean --%s-file?", err, name)
	case near:
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }
