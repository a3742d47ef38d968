package showcmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/internal/spell"
	"dzplan/runtime/run"
)

// The formats of show.
const (
	formatText = "text"
	formatJSON = "json"
	formatHTML = "html"

	// For the run of a loop-plan/1 plan.
	formatTrace  = "dz-trace"
	formatBudget = "dz-budget"
)

var formats = []string{formatText, formatJSON, formatHTML, formatTrace, formatBudget}

// A show holds the state of one show command.
type show struct {
	*inspector
	project, format, file, part string
	json, follow                bool
	try                         int

	id      string
	pattern ir.Pattern // "" for the whole run
}

// NewShow returns the show command.
func NewShow(connect Connect) *cobra.Command {
	s := &show{}
	cmd := &cobra.Command{
		Use:   "show [ID] [ADDR]",
		Short: "Show a run, or a stage's prompt, reply and log",
		Long: `Show prints how a run stands: its stages with their state, model, time and spend,
and the command that resumes it. Without an ID it shows the latest run. Given a stage,
it prints each attempt's prompt, transcript and reply.
A bare name means every instance of the stage.

The exit status is 0 however the run went, and 2 if there is no such run or stage.`,
		Example: `  dzplan show
  dzplan show fix-3a9c
  dzplan show fix-3a9c 'repair[2].qe'
  dzplan show fix-3a9c 'repair[1].code' --part prompt > prompt.txt
  dzplan show fix-3a9c --follow
  dzplan show fix-3a9c -o report.html`,
		Args: cli.Arguments("[ID]", "[ADDR]"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := s.parse(cmd, args); err != nil {
				return err
			}
			s.inspector, err = open(cmd, s.project, connect)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				s.id, err = s.latest()
			}
			if err == nil {
				err = s.run()
			}
			return withAdvice(err)
		},
	}
	cli.ProjectFlag(cmd, &s.project)
	flags := cmd.Flags()
	flags.StringVar(&s.format, "format", "",
		"the `FORMAT`: "+strings.Join(formats, ", ")+" (default: by the extension of -o, else text)")
	flags.BoolVar(&s.json, "json", false, "the same as --format json")
	flags.StringVarP(&s.file, "output", "o", "", "write to this `FILE`")
	flags.BoolVarP(&s.follow, "follow", "f", false,
		"keep printing events, or the stage's logs, until the run stops")
	flags.StringVar(&s.part, "part", "",
		"print only this `PART`, byte for byte unless to a terminal: "+strings.Join(parts, ", "))
	flags.IntVar(&s.try, "try", 0, "show only attempt `N` (default: all, or with --part the last)")
	cli.CompleteWith(cmd, "format", formats)
	cli.CompleteWith(cmd, "part", parts)
	return cmd
}

func (s *show) parse(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		s.id = args[0]
	}
	if len(args) > 1 {
		if _, err := ir.Address(args[1]).Segments(); err != nil {
			return cli.Usagef("%w", err)
		}
		s.pattern = ir.Pattern(args[1])
	}
	if s.json {
		s.format = cmp.Or(s.format, formatJSON)
		if s.format != formatJSON {
			return cli.Usagef("--json and --format %s disagree; leave one out", s.format)
		}
	}
	if s.part == "" {
		byExtension := map[string]string{".html": formatHTML, ".htm": formatHTML, ".json": formatJSON}
		s.format = cmp.Or(s.format, byExtension[strings.ToLower(filepath.Ext(s.file))])
	}
	s.format = cmp.Or(s.format, formatText)

	switch {
	case !slices.Contains(formats, s.format):
		return cli.Usagef("there is no format %q; %s", s.format, spell.Hint(s.format, formats))
	case s.part != "" && !slices.Contains(parts, s.part):
		return cli.Usagef("there is no part %q; %s", s.part, spell.Hint(s.part, parts))
	case s.part != "" && s.format != formatText:
		return cli.Usagef("--part prints a text as it is, so it has no format %s", s.format)
	case s.pattern == "" && s.part != "" && s.part != partDiff:
		return cli.Usagef("--part %s needs a stage: show %s ADDR", s.part, cmp.Or(s.id, "ID"))
	case cmd.Flags().Changed("try") && (s.try < 1 || s.pattern == "" || s.part == partDiff):
		return cli.Usagef("--try needs a stage and an attempt number from 1, and does not apply to --part diff")
	case s.pattern != "" && s.format != formatText && s.format != formatJSON:
		return cli.Usagef("the format %s is for a whole run; leave out %s", s.format, s.pattern)
	}
	return nil
}

// latest returns the id of the run that was last active.
func (s *show) latest() (string, error) {
	lister, ok := s.host.(Lister)
	if !ok {
		return "", cli.Usagef("missing argument ID: this host cannot list its runs")
	}
	ids, err := lister.List(s.cmd.Context())
	if err != nil {
		return "", err
	}
	if len(ids) == 0 {
		return "", cli.Usagef("this project has no runs; start one with `%s run PLAN`", s.cmd.Root().Name())
	}
	return ids[0], nil
}

func (s *show) run() error {
	v, err := s.inspect(s.cmd.Context(), s.id)
	if err != nil {
		return err
	}
	if s.follow && !s.tails() {
		v, err = s.watch(v)
		if err != nil {
			return err
		}
	}
	file := &lazyFile{path: s.file}
	out := bufio.NewWriter(s.Out)
	if s.file != "" {
		out.Reset(file)
	}
	if s.follow && s.tails() {
		err = s.tail(out, v)
	} else {
		err = s.write(out, v)
	}
	err = cmp.Or(err, out.Flush())
	if err == nil && s.file != "" {
		_, err = file.Write(nil) // even an empty part replaces the file
	}
	return cmp.Or(err, file.Close())
}

// A lazyFile is created by the first write, so a refusal leaves an old file as it was.
type lazyFile struct {
	path string
	file *os.File
}

func (l *lazyFile) Write(p []byte) (n int, err error) {
	if l.file == nil {
		l.file, err = os.Create(l.path)
		if err != nil {
			return 0, fmt.Errorf("cannot write %s: %w", l.path, errors.Unwrap(err))
		}
	}
	return l.file.Write(p)
}

func (l *lazyFile) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

func (s *show) colour() bool { return s.file == "" && cli.Colour(s.Out) }

func (s *show) write(w io.Writer, v *run.View) error {
	stages, err := s.find(v)
	switch {
	case err != nil:
		return err
	case s.part != "":
		if v.Settings.Mocked {
			say(s.Err, humanize.Scripted)
		}
		return s.writePart(w, v, stages)
	case s.format == formatHTML:
		return s.writePage(w, v)
	case s.format == formatTrace || s.format == formatBudget:
		return s.writeRecords(w, v)
	case s.format == formatJSON && s.pattern == "":
		return safetext.WriteJSON(w, s.runJSON(v))
	case s.format == formatJSON:
		return s.writeStagesJSON(w, v, stages)
	case s.pattern == "":
		s.writeOverview(w, v)
		return nil
	}
	return s.writeStages(w, v, stages)
}
