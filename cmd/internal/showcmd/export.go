package showcmd

import (
	"io"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/cmd/internal/report"
	"dzplan/runtime/run"
)

func (s *show) writePage(w io.Writer, v *run.View) error {
	if s.file == "" && cli.IsTerminal(s.Out) {
		return cli.Usagef("cannot write HTML to a terminal; add -o %s.html", s.id)
	}
	archive, _ := s.host.(Archive)
	gaps, err := report.Write(s.cmd.Context(), w, v, report.Options{Archive: archive, Next: s.next(v)})
	for _, gap := range gaps {
		say(s.Err, "note: "+gap)
	}
	return err
}

// writeRecords writes one of the files in which loop-plan/1 keeps a run.
func (s *show) writeRecords(w io.Writer, v *run.View) error {
	switch {
	case dzcompat.Of(v.Program) == nil:
		return cli.Usagef("run %s did not run a loop-plan/1 plan, so it has no %s; use --json", v.ID, s.format)
	case s.format == formatTrace:
		return dzcompat.WriteTrace(w, v)
	}
	return dzcompat.WriteBudget(w, v)
}
