package initcmd

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/stdlib"
)

// libraryPlan returns the source and file of the library plan that a name means, with or without "std/".
func libraryPlan(name string) (source, planFile string, found bool) {
	source = stdlib.PlanPrefix + strings.TrimPrefix(name, stdlib.PlanPrefix)
	planFile, found = stdlib.PlanPath(source)
	return source, planFile, found
}

// copyLibraryPlan writes a library plan and its tests into the working directory.
func copyLibraryPlan(cmd *cobra.Command, source, planFile string) error {
	for _, flag := range []string{"cue", "test", debtFlag} {
		if cmd.Flags().Changed(flag) {
			return cli.Usagef("--%s is for a template; %s is copied as it is, and takes its settings as inputs", flag, source)
		}
	}
	if err := checkFilesAbsent(path.Base(source)); err != nil {
		return err
	}
	var files []file
	for _, name := range []string{planFile, source + ".test.hcl"} {
		text, err := fs.ReadFile(stdlib.Plans(), name)
		if err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
		files = append(files, file{path.Base(name), text})
	}
	if err := create(files); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), `Wrote %[1]s and %[2]s, a copy of %[3]s for you to change.

Check it, and run its tests:
  dzplan lint %[1]s
  dzplan test %[2]s
Run it; without the inputs that it needs, it lists them:
  dzplan run %[1]s
`, files[0].name, files[1].name, source)
	return nil
}
