package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/brain"
	"dzplan/internal/safetext"
)

func newBrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "brain",
		Short: "Search, add to, export and import the lessons that plans recall",
		Example: `  dzplan brain recall flaky tests
  dzplan brain export > lessons.json`,
	}
	cmd.AddCommand(newBrainRecall(), newBrainTeach(), newBrainExport(), newBrainImport())
	return cmd
}

// onBrain gives a command the flags that choose a brain, and runs it on that one.
func onBrain(cmd *cobra.Command, run func(b brain.Brain, args []string) error) *cobra.Command {
	var project, path string
	cli.ProjectFlag(cmd, &project)
	cmd.Flags().StringVar(&path, "brain", "", "the lesson store's `FILE` (default: .dzplan/brain.db in the project)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		root, err := cli.ProjectRoot(project)
		if err != nil {
			return err
		}
		return run(brain.At(root, path), args)
	}
	return cmd
}

func newBrainRecall() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "recall QUERY...",
		Short:   "Print the lessons that have any of the words, best first",
		Example: `  dzplan brain recall database migrations --limit 3`,
		Args:    cli.Arguments("QUERY..."),
	}
	limit := cmd.Flags().Int("limit", 5, "print at most `N` lessons")
	asJSON := cmd.Flags().Bool("json", false, "print them as export does")
	return onBrain(cmd, func(b brain.Brain, args []string) error {
		if *limit < 1 {
			return cli.Usagef("--limit %d: give a number from 1", *limit)
		}
		lessons, err := b.Recall(cmd.Context(), strings.Join(args, " "), *limit)
		if err != nil {
			return err
		}
		if *asJSON {
			return brain.Encode(cmd.OutOrStdout(), lessons)
		}
		if len(lessons) == 0 {
			cmd.PrintErrln("no lesson has any of these words")
		}
		var lines strings.Builder
		for _, l := range lessons {
			if l.Domain != "" {
				l.Text = "[" + l.Domain + "] " + l.Text
			}
			fmt.Fprintf(&lines, "%.2f  %s\n", l.Reward, safetext.Line(l.Text))
		}
		_, err = io.WriteString(cmd.OutOrStdout(), lines.String())
		return err
	})
}

func newBrainTeach() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "teach TEXT",
		Short:   "Add a lesson",
		Example: `  dzplan brain teach "Run migrations before the tests" --reward 0.9 --domain db`,
		Args:    cli.Arguments("TEXT"),
	}
	reward := cmd.Flags().Float64("reward", brain.DefaultReward, "the `NUMBER` that says how much the lesson is worth, from 0 to 1")
	domain := cmd.Flags().String("domain", "", "the `TEXT` that says what it is about; its words are searched too")
	return onBrain(cmd, func(b brain.Brain, args []string) error {
		if strings.TrimSpace(args[0]) == "" {
			return cli.Usagef("the lesson's text is empty")
		}
		if !(0 <= *reward && *reward <= 1) {
			return cli.Usagef("--reward %v: %w", *reward, brain.ErrBadLesson)
		}
		return teach(cmd, b, []brain.Lesson{{Text: args[0], Reward: *reward, Domain: *domain}})
	})
}

func newBrainExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print every lesson as JSON",
		Example: "  dzplan brain export > lessons.json",
		Args:    cli.Arguments(),
	}
	return onBrain(cmd, func(b brain.Brain, _ []string) error {
		lessons, err := b.All(cmd.Context())
		if err != nil {
			return err
		}
		return brain.Encode(cmd.OutOrStdout(), lessons)
	})
}

func newBrainImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import FILE",
		Short:   "Add the lessons of an export, or with -, of standard input",
		Example: `  dzplan brain import lessons.json`,
		Args:    cli.Arguments("FILE"),
	}
	return onBrain(cmd, func(b brain.Brain, args []string) error {
		read := os.ReadFile
		if args[0] == "-" {
			read = func(string) ([]byte, error) { return io.ReadAll(cmd.InOrStdin()) }
		}
		data, err := read(args[0])
		if err != nil {
			return cli.Usagef("%w", err)
		}
		lessons, err := brain.Decode(data)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return teach(cmd, b, lessons)
	})
}

func teach(cmd *cobra.Command, b brain.Brain, lessons []brain.Lesson) error {
	stored, err := b.Teach(cmd.Context(), lessons)
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d new, %d already known\n", stored, len(lessons)-stored)
	}
	return err
}
