package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/upkeep-sh/upkeep/source/format"
)

const variablePrefix = "UPKEEP_"

// These hold a secret itself. No flag does, since anyone on the machine can read a command line.
const (
	gitTokenVariable  = "UPKEEP_GIT_TOKEN"
	notifyURLVariable = "UPKEEP_NOTIFY_URL"
	slackURLVariable  = "UPKEEP_SLACK_URL"
)

// secretVariables gives the variable that stands in for each of these flags' files.
var secretVariables = map[string]string{"git-token-file": gitTokenVariable, "notify-url-file": notifyURLVariable, "slack-url-file": slackURLVariable}

func environment() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func variableOf(flag *pflag.Flag) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// setFromEnvironment fills in the command's flags that were not typed. They do not
// count as Changed: a variable may be set for a whole job, so it is never refused
// for being of no use to one command.
func (a *app) setFromEnvironment(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		name := variableOf(flag)
		if value := a.env[name]; value != "" && !flag.Changed && flag.Name != "help" && flag.Value.Set(value) != nil {
			err = fmt.Errorf("%s is %q, which --%s does not take; see %s --help", name, value, flag.Name, cmd.CommandPath())
		}
	})
	return err
}

// warnOfMistypedVariables tells of UPKEEP_TRUSTED_KEY, say, which would leave signatures
// unchecked. Names that are near none of upkeep's are others': a Service brings UPKEEP_PORT.
func (a *app) warnOfMistypedVariables(root *cobra.Command) {
	var known []string
	root.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, strings.TrimPrefix(variableOf(flag), variablePrefix)) })
	for _, name := range secretVariables {
		known = append(known, strings.TrimPrefix(name, variablePrefix))
	}
	slices.Sort(known)
	for _, variable := range slices.Sorted(maps.Keys(a.env)) {
		const shortest = 5 // Any shorter name is near some other.
		name, ours := strings.CutPrefix(variable, variablePrefix)
		if !ours || len(name) < shortest || a.env[variable] == "" || slices.Contains(known, name) {
			continue
		}
		meant, near := name+"_FILE", true
		if !slices.Contains(known, meant) {
			meant, near = format.Nearest(name, known)
		}
		if near {
			fmt.Fprintf(a.stderr, "warning: upkeep does not read %s; did you mean %s%s?\n", format.OneLine(variable), variablePrefix, meant)
		}
	}
}
