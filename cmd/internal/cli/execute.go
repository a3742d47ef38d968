// Package cli holds what dzplan's commands share: exit codes, streams, the flags
// that set a plan's inputs, and the steps that compile and lint a plan.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dzplan/internal/safetext"
	"dzplan/internal/spell"
)

// Exit codes that several commands share.
const (
	ExitFailed       = 1
	ExitUsage        = 2
	ExitInconclusive = 3
)

// An ExitError ends the process with a code. If Err is nil, the command has already
// printed its message.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// Exit returns the error that ends the process with the code and no message.
func Exit(code int) error { return &ExitError{Code: code} }

// Usagef returns the error for an invalid command line.
func Usagef(format string, args ...any) error {
	return &ExitError{Code: ExitUsage, Err: fmt.Errorf(format, args...)}
}

// Execute runs the command that args name, reports its error, and returns the
// exit code: an [ExitError]'s own, ExitUsage if the command line did not parse,
// and otherwise ExitFailed.
func Execute(root *cobra.Command, args []string) int {
	prepareHeap()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	root.SetFlagErrorFunc(suggestFlag)
	root.InitDefaultCompletionCmd(args...)
	prepare(root)

	cmd, err := refuseRepeatedFlags(root, args)
	if err == nil {
		err = loadToolCall()
	}
	if err == nil {
		cmd, err = root.ExecuteC()
	}
	if err == nil {
		return 0
	}
	exit, ran := errors.AsType[*ExitError](err)
	if !ran {
		if reporter := reporterAmong(cmd, args); reporter != nil {
			reporter.ReportUsage(cmd, err)
		}
		exit = &ExitError{Code: ExitUsage, Err: fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())}
		err = exit
	}
	if exit.Err != nil {
		root.PrintErrf("%s: %s\n", root.Name(), safetext.Block(err.Error()))
	}
	return exit.Code
}

// A UsageReporter is the value of a flag, such as --json, whose output a program
// will read. It writes that output even if the command line does not parse.
type UsageReporter interface {
	ReportUsage(cmd *cobra.Command, err error)
}

// reporterAmong looks through args itself, since parsing stops at the first error.
func reporterAmong(cmd *cobra.Command, args []string) UsageReporter {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		name, isFlag := strings.CutPrefix(strings.TrimSuffix(arg, "=true"), "--")
		if flag := cmd.Flags().Lookup(name); isFlag && flag != nil {
			if reporter, ok := flag.Value.(UsageReporter); ok {
				return reporter
			}
		}
	}
	return nil
}

// prepare wraps every command's own errors in an ExitError. Any other error then
// comes from cobra, and is a usage error.
func prepare(cmd *cobra.Command) {
	if !cmd.Runnable() {
		cmd.Args = refuseUnknownCommand
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := Guard(func() error { return run(cmd, args) })
			if _, ok := errors.AsType[*ExitError](err); ok || err == nil {
				return err
			}
			return &ExitError{Code: ExitFailed, Err: err}
		}
	}
	for _, sub := range cmd.Commands() {
		prepare(sub)
	}
}

// Guard calls f and turns a panic into an error. A command's own goroutine is
// guarded already; one that it starts is not.
func Guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			detail := "This is a bug in dzplan. To report it, run again with DZPLAN_DEBUG=1, " +
				"which shows where it happened."
			if os.Getenv("DZPLAN_DEBUG") != "" {
				detail = string(debug.Stack())
			}
			err = fmt.Errorf("internal error: %v\n%s", cause, detail)
		}
	}()
	return f()
}

// Arguments accepts the arguments that a usage line names, such as "ID",
// "[ADDR]" and "[PATH...]", and says which one is missing or too many.
func Arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.Contains(names[len(names)-1], "...")
		switch {
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("missing argument %s", names[len(args)])
		case len(args) > len(names) && !repeats:
			return unexpectedArgument(cmd, args[len(names)])
		}
		return nil
	}
}

// unexpectedArgument reports an extra argument, with a hint at the likely cause.
func unexpectedArgument(cmd *cobra.Command, word string) error {
	hint := ""
	switch arg := cmd.Flags().Lookup("arg"); {
	case strings.HasPrefix(word, "–") || strings.HasPrefix(word, "—"):
		hint = "; a flag starts with two hyphens, which a word processor turns into a dash"
	case arg != nil && strings.Contains(word, "="):
		hint = "; each NAME=VALUE needs its own --arg"
	case arg != nil && arg.Changed:
		hint = `; write --arg NAME=VALUE, and quote a value with spaces: NAME="two words"`
	}
	return fmt.Errorf("unexpected argument %q%s", word, hint)
}

func refuseUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	if near := spell.Closest(args[0], names); near != "" {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near)
	}
	return fmt.Errorf("unknown command %q", args[0])
}

const suggestFor = "suggest-for"

// SuggestFor has a flag suggested to one who gives another, which the command does not have.
func SuggestFor(flag *pflag.Flag, other string) {
	flag.Annotations = map[string][]string{suggestFor: {other}}
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	if rest := cmd.Flags().Args(); cmd.HasSubCommands() && len(rest) > 0 {
		return refuseUnknownCommand(cmd, rest) // the flag may be right for the command that was meant
	}
	if strings.Contains(unknown.GetSpecifiedName()+unknown.GetSpecifiedShortnames(), " ") {
		return fmt.Errorf("%w; put -- before an argument that starts with a dash", err)
	}
	var names []string
	near := ""
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		names = append(names, f.Name)
		if slices.Contains(f.Annotations[suggestFor], unknown.GetSpecifiedName()) {
			near = f.Name
		}
	})
	if near = cmp.Or(near, spell.Closest(unknown.GetSpecifiedName(), names)); near != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, near)
	}
	return err
}

// refuseRepeatedFlags keeps a second --budget from silently replacing the
// first. It returns the command that args name.
func refuseRepeatedFlags(root *cobra.Command, args []string) (*cobra.Command, error) {
	cmd, rest, _ := root.Find(args) // cobra meets any error again, and reports it
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Usage = func() {}
	flags.AddFlagSet(cmd.LocalFlags())
	flags.AddFlagSet(cmd.InheritedFlags())

	var repeated error
	seen := map[*pflag.Flag]bool{}
	_ = flags.ParseAll(rest, func(f *pflag.Flag, _ string) error {
		if _, repeats := f.Value.(pflag.SliceValue); seen[f] && !repeats {
			repeated = fmt.Errorf("--%s is given twice", f.Name)
		}
		seen[f] = true
		return repeated
	})
	return cmd, repeated
}
