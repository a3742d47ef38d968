package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

const (
	narrow   = 60 // columns, below which none is spent on alignment or hints
	lastRows = 40 // in the tree that stays on the screen
)

// A frame lays a snapshot out for a window. No line that it returns is wider
// than that, and all text from the run passes through safetext on its way in.
type frame struct {
	snapshot
	width, height int
	colour        bool
	following     bool // another process's run, which Ctrl-C leaves alone
}

// A style is the parameter of a terminal's code for it.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// cell makes text safe, and gives it a style.
func (f frame) cell(s style, text string) string {
	text = safetext.Line(text)
	if !f.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + ansi.ResetStyle
}

// progressLines returns the tree of stages, and the spend below it.
func (f frame) progressLines() []string {
	keys := "Ctrl-C stops"
	if f.following {
		keys = "Ctrl-C leaves it running"
	}
	return f.fit(slices.Concat([]string{""}, f.tree(f.height-3), []string{"", f.footer(keys)}))
}

// last returns the tree of a run that has ended.
func (f frame) last() []string {
	f.height = lastRows
	return f.fit(f.tree(lastRows))
}

// questionLines is progressLines with a question in between, and also returns the
// cursor's position. The question gets space before the tree does.
func (f frame) questionLines(p *prompt) (lines []string, x, y int) {
	input, x := f.input(p)
	foot := []string{input, f.footer("Esc leaves it for later")}
	if p.inputError != "" {
		foot = slices.Insert(foot, 0, f.cell(red, p.inputError))
	}
	lines = slices.Concat([]string{""}, f.message(p, f.height-len(foot)-1), foot)
	if maxRows := f.height - len(lines) - 1; maxRows > 1 {
		lines = slices.Concat([]string{""}, f.tree(maxRows), lines)
	}
	lines = f.fit(lines)
	return lines, x, max(len(lines)-2, 0)
}

// fit cuts lines to the window, from the right and from the top.
func (f frame) fit(lines []string) []string {
	lines = lines[max(len(lines)-f.height, 0):]
	for i, line := range lines {
		lines[i] = ansi.Truncate(strings.TrimRight(line, " "), f.width, "…")
	}
	return lines
}

// message returns as much of a question as there is room for, and scrolls.
func (f frame) message(p *prompt, maxRows int) []string {
	if p.wrappedAt != f.width {
		text := humanize.Join("\n\n", humanize.Question(p.question.Hold), humanize.Shown(p.question.Hold))
		text = strings.ReplaceAll(safetext.Block(text), "\t", "    ")
		p.wrapped = strings.Split(ansi.Wrap(text, f.width, ""), "\n")
		p.wrappedAt = f.width
	}
	all := len(p.wrapped)
	if all <= maxRows {
		return p.wrapped
	}
	p.page = max(maxRows-1, 1)
	p.top = max(min(p.top, all-p.page), 0)
	place := fmt.Sprintf("lines %d-%d of %d; ↑ ↓ PgUp PgDn scroll", p.top+1, p.top+p.page, all)
	return append(slices.Clone(p.wrapped[p.top:p.top+p.page]), f.cell(faint, place))
}

// input returns the line on which the answer is typed, scrolled to show the
// cursor, and the cursor's column.
func (f frame) input(p *prompt) (line string, x int) {
	label, hint := humanize.Prompt(p.question.Hold)
	label = safetext.Line(fmt.Sprintf("%s [%s]", label, hint))
	label = ansi.Truncate(label, f.width*2/3, "…") + ": "
	before := safetext.Line(string(p.text[:p.cursor]))
	after := safetext.Line(string(p.text[p.cursor:]))
	if over := ansi.StringWidth(label+before) - (f.width - 2); over > 0 {
		before = ansi.TruncateLeft(before, over+1, "…")
	}
	return f.cell(yellow, label) + before + after, min(ansi.StringWidth(label+before), f.width-1)
}

// footer returns what is spent against each cap, and a hint if there is room.
func (f frame) footer(hint string) string {
	v := f.view
	calls := humanize.Plural(v.Spent.Calls, "call")
	span := clock(f.elapsed())
	if limit := v.Budget.Calls; limit != nil {
		calls = fmt.Sprintf("%d/%s", v.Spent.Calls, humanize.Plural(*limit, "call"))
	}
	if limit := v.Budget.Time; limit != nil {
		span += "/" + clock(*limit)
	}
	line := humanize.Join(" · ",
		calls, describeCash(v.Spent, v.Budget.USD), span, describeTokens(v.Spent.Tokens, v.Budget.Tokens))
	if v.Settings.Mocked {
		line = f.cell(yellow, "scripted") + " · " + line
	}
	if gap := f.width - ansi.StringWidth(line+hint) - 1; gap >= 2 {
		line += strings.Repeat(" ", min(gap, 4)) + f.cell(faint, hint)
	}
	return line
}

// elapsed returns the run's working time, which stands still while it only waits.
func (f frame) elapsed() time.Duration {
	if slices.ContainsFunc(f.view.Stages, func(s *run.Stage) bool { return s.State == run.StageRunning }) {
		return f.view.Elapsed + f.now.Sub(f.view.UpdatedAt)
	}
	return f.view.Elapsed
}

func describeCash(s run.Spend, limit *float64) string {
	cash, complete := s.Cash()
	text := humanize.USD(cash)
	if s.Estimated > 0 {
		text = "~" + text
	}
	switch {
	case !complete && cash == 0:
		text = "$?"
	case !complete:
		text += "+?"
	case cash == 0 && limit == nil:
		return ""
	}
	if limit != nil {
		text += "/" + humanize.USD(*limit)
	}
	return text
}

func describeTokens(spent int64, limit *int64) string {
	short := func(n int64) string {
		switch {
		case n >= 1e6:
			return fmt.Sprintf("%.1fM", float64(n)/1e6)
		case n >= 1e4:
			return fmt.Sprintf("%dk", n/1e3)
		}
		return fmt.Sprint(n)
	}
	switch {
	case limit != nil:
		return short(spent) + "/" + short(*limit) + " tokens"
	case spent > 0:
		return short(spent) + " tokens"
	}
	return ""
}

func clock(d time.Duration) string {
	s := int(max(d, 0).Seconds())
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}

// tree returns the stages in at most room lines, in columns: state and name,
// time, model, and the rest.
func (f frame) tree(maxRows int) []string {
	rows := fold(f.snapshot, maxRows)
	names := make([]string, len(rows))
	var nameWidth, timeWidth, modelWidth int
	for i, r := range rows {
		indent := strings.Repeat(" ", min(2*r.depth, f.width/4))
		if r.state == "" {
			names[i] = indent + f.cell(faint, r.name)
			continue
		}
		names[i] = ansi.Truncate(indent+f.mark(r.state)+" "+f.cell(nameStyle(r.state), r.name), f.width*2/5, "…")
		nameWidth = max(nameWidth, ansi.StringWidth(names[i]))
		timeWidth = max(timeWidth, len(r.time))
		modelWidth = max(modelWidth, min(ansi.StringWidth(safetext.Line(r.model)), f.width/4))
	}
	lines := make([]string, len(rows))
	for i, r := range rows {
		model := ansi.Truncate(f.cell(cyan, r.model), f.width/4, "…")
		switch {
		case r.state == "":
			lines[i] = names[i]
		case f.width < narrow:
			lines[i] = humanize.Join(" ", names[i], f.cell(faint, r.time), model, f.cell(plain, r.detail))
		default:
			lines[i] = humanize.Join("  ", pad(names[i], nameWidth),
				pad(f.cell(faint, r.time), timeWidth), pad(model, modelWidth), f.cell(plain, r.detail))
		}
	}
	return lines
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// mark returns the sign of a state, which tells it without colour too.
func (f frame) mark(state run.State) string {
	switch state {
	case run.StageRunning:
		spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		return f.cell(cyan, string(spinner[f.now.Nanosecond()/int(tick)%len(spinner)]))
	case run.StageWaiting:
		return f.cell(yellow, "?")
	case run.StageInterrupted:
		return f.cell(yellow, "!")
	case run.StageOK:
		return f.cell(green, "✓")
	case run.StageNo, run.StageWaived:
		return f.cell(yellow, "✗")
	case run.StageFailed:
		return f.cell(red, "✗")
	case run.StageSkipped:
		return f.cell(faint, "-")
	}
	return f.cell(faint, "·")
}

func nameStyle(state run.State) style {
	switch state {
	case run.StageRunning, run.StageWaiting:
		return bold
	case run.StagePending, run.StageSkipped:
		return faint
	}
	return plain
}
