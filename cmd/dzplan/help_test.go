package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// exampleWord is a word of a shell command, which may be quoted in part.
var exampleWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"')])+`)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		assert.Contains(t, cmd.Example, cmd.CommandPath(), "%s needs an Example", cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			_, command, found := strings.Cut(line, "dzplan ")
			if !found {
				continue
			}
			if end := strings.IndexAny(command, "#|>&;"); end >= 0 {
				command = command[:end]
			}
			named, args, err := newRoot().Find(exampleWord.FindAllString(command, -1))
			require.NoError(t, err, line)
			require.NoError(t, named.ParseFlags(args), line)
			assert.NoError(t, named.ValidateArgs(named.Flags().Args()), line)
		}
		for _, sub := range cmd.Commands() {
			if !sub.Hidden && cmd.Name() != "completion" { // each shell's page is cobra's own
				check(sub)
			}
		}
	}
	check(newRoot())
}

func TestFormatsAreInTheirFlagsHelp(t *testing.T) {
	cmd, _, err := newRoot().Find([]string{"render"})
	require.NoError(t, err)
	for _, format := range renderFormats() {
		assert.Contains(t, cmd.Flag("format").Usage, format)
	}
}

func TestFlagsFollowOneConvention(t *testing.T) {
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			placeholder, usage := pflag.UnquoteUsage(flag)
			assert.Equal(t, strings.ToUpper(placeholder), placeholder, "%s --%s needs a placeholder", cmd.CommandPath(), flag.Name)
			if placeholder == "DURATION" || flag.Value.Type() == "duration" {
				for _, text := range []string{"90", "90s", "1.5m", "0h1m30s"} {
					assert.NoError(t, flag.Value.Set(text), "%s --%s", cmd.CommandPath(), flag.Name)
					assert.Equal(t, "1m30s", flag.Value.String(), "%s --%s", cmd.CommandPath(), flag.Name)
				}
			}
			if flag.Name == "format" && strings.Contains(usage, "json") {
				assert.NotNil(t, cmd.Flag("json"), "%s needs --json", cmd.CommandPath())
			}
		})
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newRoot())
}

func TestAReviewsTimeoutTakesWhatTheFirstReleaseTook(t *testing.T) {
	cmd, _, err := newRoot().Find([]string{"review"})
	require.NoError(t, err)
	for _, text := range []string{"0", "0s", "-1s"} {
		assert.NoError(t, cmd.Flags().Set("timeout", text))
	}
	assert.ErrorContains(t, cmd.Flags().Set("timeout", "soon"), "a number of seconds")
}
