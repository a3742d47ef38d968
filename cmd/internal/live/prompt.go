package live

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"dzplan/internal/values"
	"dzplan/lang/types"
)

// A prompt is a question and the answer being typed to it.
type prompt struct {
	question   *question
	text       []rune
	cursor     int
	inputError string // about the last answer
	done       bool   // answered, or left for later

	wrapped   []string // the question, in lines
	wrappedAt int      // of this width
	top, page int      // the first that is shown, and how many fit
}

func (p *prompt) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "enter", "ctrl+j":
		p.submit()
	case "esc":
		p.postpone()
	case "ctrl+d":
		if len(p.text) == 0 {
			p.postpone()
		}
		fallthrough
	case "delete":
		p.erase(p.cursor, p.cursor+1)
	case "backspace", "ctrl+h":
		p.erase(p.cursor-1, p.cursor)
	case "ctrl+w", "alt+backspace":
		p.erase(p.wordStart(), p.cursor)
	case "ctrl+u":
		p.erase(0, p.cursor)
	case "ctrl+k":
		p.erase(p.cursor, len(p.text))
	case "left", "ctrl+b":
		p.cursor = max(p.cursor-1, 0)
	case "right", "ctrl+f":
		p.cursor = min(p.cursor+1, len(p.text))
	case "home", "ctrl+a":
		p.cursor = 0
	case "end", "ctrl+e":
		p.cursor = len(p.text)
	case "up":
		p.top--
	case "down":
		p.top++
	case "pgup":
		p.top -= p.page
	case "pgdown":
		p.top += p.page
	default:
		p.insert(key.Text)
	}
}

func (p *prompt) insert(text string) {
	runes := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) // as terminals paste a line's end
	p.text = slices.Insert(p.text, p.cursor, runes...)
	p.cursor += len(runes)
}

func (p *prompt) erase(from, to int) {
	p.cursor = max(from, 0)
	p.text = slices.Delete(p.text, p.cursor, min(to, len(p.text)))
}

func (p *prompt) wordStart() int {
	before := strings.TrimRightFunc(string(p.text[:p.cursor]), unicode.IsSpace)
	return len([]rune(strings.TrimRightFunc(before, func(r rune) bool { return !unicode.IsSpace(r) })))
}

// submit sends the answer if it has the right type. If not, a single word is cleared
// for another try, but JSON is kept so that it can be fixed.
func (p *prompt) submit() {
	want := p.question.Answer
	if _, err := values.ParseArg(want, string(p.text)); err != nil {
		p.inputError = err.Error()
		if want.Kind == types.KindBool || want.Kind == types.KindEnum || want.Kind == types.KindNumber {
			p.erase(0, len(p.text))
		}
		return
	}
	p.done = true
	p.question.answer <- string(p.text)
}

func (p *prompt) postpone() {
	p.done = true
	close(p.question.answer)
}
