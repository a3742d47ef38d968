package live

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// An exit is why a model gives up the terminal.
type exit int

const (
	stay      exit = iota
	finish         // the screen is closed
	interrupt      // Ctrl-C
	suspend        // Ctrl-Z
)

// A model is the state of the drawing goroutine.
type model struct {
	frame
	collect func() snapshot
	closed  <-chan struct{}
	exit    exit
	prompt  *prompt // for the latest question, even once it is answered
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(
		func() tea.Msg { return m.collect() },
		func() tea.Msg { <-m.closed; return finish },
	)
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case snapshot:
		m.snapshot = msg
		if msg.question != nil && (m.prompt == nil || m.prompt.question != msg.question) {
			m.prompt = &prompt{question: msg.question}
		}
		next := tea.Tick(tick, func(time.Time) tea.Msg { return m.collect() })
		if len(msg.notices) > 0 {
			return m, tea.Sequence(tea.Println(strings.Join(msg.notices, "\n")), next)
		}
		return m, next
	case tea.WindowSizeMsg:
		narrowed := msg.Width < m.width
		m.width = msg.Width
		m.height = msg.Height
		if narrowed {
			// The terminal has folded the old frame over an unknown number of lines.
			return m, tea.Sequence(tea.Raw(ansi.CursorHomePosition+ansi.EraseScreenBelow), tea.ClearScreen)
		}
	case tea.PasteMsg:
		if m.asking() {
			m.prompt.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		switch key := msg.String(); {
		case key == "ctrl+c":
			return m.Update(interrupt)
		case key == "ctrl+z":
			return m.Update(suspend)
		case m.asking():
			m.prompt.press(msg)
		}
	case exit:
		m.exit = msg
		return m, tea.Quit
	}
	return m, nil
}

// asking reports whether keys go to a question. Others are dropped, so that
// nothing typed ahead can answer a question that nobody has read.
func (m *model) asking() bool {
	return m.prompt != nil && m.prompt.question == m.question && !m.prompt.done
}

func (m *model) View() tea.View {
	if m.view == nil || m.exit != stay {
		return tea.NewView("")
	}
	if !m.asking() {
		return tea.NewView(strings.Join(m.progressLines(), "\n"))
	}
	lines, x, y := m.questionLines(m.prompt)
	view := tea.NewView(strings.Join(lines, "\n"))
	view.Cursor = tea.NewCursor(x, y)
	return view
}
