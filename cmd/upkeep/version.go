package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print"
)

// release is set by the linker, in a release's archives and in the image.
var release string

func buildVersion() string {
	var module string
	if build, ok := debug.ReadBuildInfo(); ok {
		module = build.Main.Version
	}
	return cmp.Or(release, module, "(devel)")
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the build's version",
		Example: "  upkeep version",
		Args:    noArguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			version, platform := buildVersion(), runtime.GOOS+"/"+runtime.GOARCH
			if a.output == asJSON {
				return print.JSON(a.stdout, map[string]string{"version": version, "go": runtime.Version(), "platform": platform})
			}
			_, err := fmt.Fprintf(a.stdout, "upkeep %s, %s, %s\n", version, runtime.Version(), platform)
			return err
		},
	}
	a.outputFlag(cmd, asJSON)
	return cmd
}
