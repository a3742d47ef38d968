package showcmd

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// A table lines up text from a run, and leaves out the columns that are empty.
// Its second column is a state, which may be coloured.
type table struct {
	heading []string
	rows    []row
}

// A row with one cell is a note, which spans the columns.
type row struct {
	state run.State
	cells []string
}

func (t *table) add(state run.State, cells ...string) {
	for i, cell := range cells {
		cells[i] = safetext.Line(cell)
	}
	t.rows = append(t.rows, row{state, cells})
}

func (t *table) write(w io.Writer, colour bool) {
	widths := make([]int, len(t.heading))
	for _, r := range t.rows {
		for i, cell := range r.cells {
			if cell != "" && len(r.cells) > 1 {
				widths[i] = max(widths[i], ansi.StringWidth(cell), len(t.heading[i]))
			}
		}
	}
	for _, r := range slices.Insert(t.rows, 0, row{cells: t.heading}) {
		var line strings.Builder
		for i, cell := range r.cells {
			if widths[i] == 0 {
				continue
			}
			gap := 2 + max(widths[i]-ansi.StringWidth(cell), 0)
			if foreground := colourOf(r.state); colour && i == 1 && foreground != nil {
				cell = ansi.Style{}.ForegroundColor(foreground).Styled(cell)
			}
			line.WriteString(cell + strings.Repeat(" ", gap))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

func colourOf(state run.State) ansi.Color {
	switch state {
	case run.StageOK:
		return ansi.Green
	case run.StageFailed:
		return ansi.Red
	case run.StageNo, run.StageWaived, run.StageWaiting:
		return ansi.Yellow
	case run.StageRunning:
		return ansi.Cyan
	case run.StageInterrupted:
		return ansi.Magenta
	}
	return nil
}
