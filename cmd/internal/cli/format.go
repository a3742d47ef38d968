package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/internal/spell"
	"dzplan/lint/output"
)

// FormatFlags are --format and its short form --json, for a command that reports findings.
type FormatFlags struct {
	choices []string
	name    string
	json    bool
}

// Register adds the flags to a command that prints the thing named in text, JSON and some other formats.
func (f *FormatFlags) Register(cmd *cobra.Command, thing string, others ...output.Format) {
	f.choices = []string{string(output.Text), string(output.JSON)}
	for _, format := range others {
		f.choices = append(f.choices, string(format))
	}
	last := len(f.choices) - 1
	usage := "print " + thing + " as `FORMAT`: " + strings.Join(f.choices[:last], ", ") + " or " + f.choices[last]
	cmd.Flags().StringVar(&f.name, "format", string(output.Text), usage)
	cmd.Flags().BoolVar(&f.json, "json", false, "the same as --format json")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	CompleteWith(cmd, "format", f.choices)
}

// Format returns the format that the flags ask for.
func (f *FormatFlags) Format() (output.Format, error) {
	if f.json {
		return output.JSON, nil
	}
	if !slices.Contains(f.choices, f.name) {
		return "", Usagef("unknown --format %q; %s", f.name, spell.Hint(f.name, f.choices))
	}
	return output.Format(f.name), nil
}

// CompleteWith has a flag that takes one of a few values offer those.
func CompleteWith(cmd *cobra.Command, flag string, values []string) {
	// This cannot fail, because the flag exists.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
