package live

import (
	"fmt"
	"time"

	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// actionInterval is the least time between two of a stage's actions in a log.
const actionInterval = 10 * time.Second

// A Log is the [run.Observer] for output that cannot have a [Screen]. It prints a
// run's progress as plain lines.
type Log struct {
	print func(lines string)
	began time.Time
	acted map[ir.Address]time.Time
}

// NewLog returns a log that passes print its lines, escaped and without a final
// newline.
func NewLog(print func(lines string)) *Log {
	return &Log{print: print, acted: map[ir.Address]time.Time{}}
}

// Attach implements [run.Observer].
func (*Log) Attach(func() *run.View) {}

// Observe implements [run.Observer].
func (l *Log) Observe(e run.Event) {
	if l.began.IsZero() || e.Kind == run.RunResumed {
		l.began = e.At
	}
	news := humanize.Progress(e)
	switch {
	case e.Kind == run.StageEnded:
		delete(l.acted, e.Address)
	case e.Kind == run.ModelActed && e.At.Sub(l.acted[e.Address]) >= actionInterval:
		l.acted[e.Address] = e.At
		news = "  " + humanize.FirstLine(e.Action)
	}
	if news == "" {
		return
	}
	lines := fmt.Sprintf("%6s  %-18s %s", clock(e.At.Sub(l.began)), safetext.Line(string(e.Address)), safetext.Line(news))
	for _, finding := range topFindings(e.Stage) {
		lines += fmt.Sprintf("\n%29s%s", "", safetext.Line(finding))
	}
	l.print(lines)
}

// topFindings returns the first few findings of a review that rejected the work.
func topFindings(s *run.Stage) (lines []string) {
	const limit = 3
	if s == nil || s.Verdict == nil || s.State != run.StageNo {
		return nil
	}
	for _, f := range s.Verdict.Findings[:min(len(s.Verdict.Findings), limit)] {
		lines = append(lines, humanize.Join(": ", f.Severity, f.File, humanize.FirstLine(f.Title)))
	}
	return lines
}
