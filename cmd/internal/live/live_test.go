package live

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler/ir"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
	"dzplan/stdlib"
	"dzplan/test/testenv"
)

var epoch = time.Date(2030, time.January, 2, 15, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

// stage began at second from, and ended at second to if its state is final.
func stage(kind stdlib.Kind, name string, state run.State, from, to int, inner ...*run.Stage) *run.Stage {
	s := &run.Stage{Address: ir.Address(name), Name: name, Kind: kind, State: state, Stages: inner}
	if state != run.StagePending && state != run.StageSkipped {
		s.StartedAt = second(from)
	}
	if state.Final() {
		s.EndedAt = second(to)
	}
	if kind == stdlib.Agent && state != run.StagePending {
		s.Model, s.Attempts = "claude:opus", []run.Attempt{{}}
	}
	return s
}

func running(stages ...*run.Stage) snapshot {
	return snapshot{now: second(200), view: &run.View{
		Status: run.Running, UpdatedAt: second(190), Elapsed: 190 * time.Second, Stages: stages,
		Spent:  run.Spend{Calls: 5, Tokens: 91200, Reported: 1.25, Unpriced: 2},
		Budget: run.Budget{Calls: new(18), USD: new(5.0), Time: new(45 * time.Minute)},
	}}
}

// repairing is in the third round of a loop. Text is all that its models say.
func repairing(text string) snapshot {
	round := func(n, from int) *run.Stage {
		code, qe := stage(stdlib.Agent, "code", run.StageOK, from, from+50), stage(stdlib.Review, "qe", run.StageNo, from+50, from+70)
		code.Files, qe.Model, qe.Family = []string{text}, "codex", "openai"
		qe.Verdict = &run.Verdict{Grade: "D", Findings: []run.Finding{{Severity: "blocker", Title: text}}}
		return stage(run.Round, strconv.Itoa(n), run.StageOK, from, from+70, code, qe)
	}
	loop := stage(stdlib.Loop, "repair", run.StageRunning, 10, 0, round(1, 10), round(2, 80), stage(run.Round, "3", run.StageRunning, 150, 0,
		stage(stdlib.Agent, "code", run.StageRunning, 150, 0), stage(stdlib.Review, "qe", run.StagePending, 0, 0)))
	loop.Total = 4
	notes, skipped := stage(stdlib.Agent, "notes", run.StageRunning, 10, 0), stage(stdlib.Exec, "migrate", run.StageSkipped, 0, 0)
	notes.Attempts[0].Fault, skipped.Why = &backend.Fault{Class: "transient", Detail: text}, "its when is false"

	s := running(stage(stdlib.Call, "setup", run.StageOK, 0, 10, round(1, -60).Stages...), skipped, loop, notes, stage(stdlib.Pause, "approve", run.StagePending, 0, 0))
	s.actions = map[ir.Address]string{"code": text}
	return s
}

// scanning is most of the way through a fanout, with a failure every 100 items.
func scanning(total int) snapshot {
	fanout := stage(stdlib.Fanout, "scan", run.StageRunning, 0, 0)
	fanout.Total = total
	for i, begun := 0, total*7/10; i < begun; i++ {
		state, next := run.StageOK, run.StageOK
		if i >= begun-4 {
			state, next = run.StageRunning, run.StagePending
		} else if i%100 == 7 {
			state, next = run.StageFailed, run.StagePending
		}
		read := stage(stdlib.Agent, "read", state, 180, 185)
		if state == run.StageFailed {
			read.Failure = &run.Failure{Reason: run.Timeout, Detail: "silent for 15m"}
		}
		fanout.Stages = append(fanout.Stages, stage(run.Item, strconv.Itoa(i), state, 180, 185, read, stage(stdlib.Check, "vet", next, 185, 185)))
	}
	s := running(fanout, stage(stdlib.Agent, "report", run.StagePending, 0, 0))
	s.view.Settings.Mocked, s.actions = true, map[ir.Address]string{"read": "Read store/index.go"}
	return s
}

func asked(s snapshot, answer *types.Type, text string) snapshot {
	s.question = &question{run.Hold{Reason: run.PlanPause, Stage: "approve", Detail: text, Answer: answer}, make(chan string, 1)}
	return s
}

func shown(s snapshot, width, height int) *model {
	m := &model{}
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	m.Update(s)
	return m
}

// press types each string as text, and each rune as the key with that code.
func (m *model) press(keys ...any) {
	for _, key := range keys {
		switch key := key.(type) {
		case string:
			m.Update(tea.KeyPressMsg{Code: tea.KeyExtended, Text: key})
		case rune:
			m.Update(tea.KeyPressMsg{Code: key})
		default:
			m.Update(key)
		}
	}
}

func ctrl(letter rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: letter, Mod: tea.ModCtrl} }

var (
	yesNo   = &types.Type{Kind: types.KindBool}
	anyText = &types.Type{Kind: types.KindString}
)

func TestFrames(t *testing.T) {
	wrong, long := shown(asked(repairing("median.go"), yesNo, "Open a pull request?"), 80, 14), shown(asked(scanning(10), anyText, strings.Repeat("A long question, which has to be wrapped. ", 20)), 40, 10)
	wrong.press("maybe", tea.KeyEnter, "ye")
	long.View()
	long.press(tea.KeyPgDown, "an answer that is longer than its line")

	for name, m := range map[string]*model{
		"loop":          shown(repairing("median.go"), 100, 24),
		"loop-narrow":   shown(repairing("median.go"), 40, 24),
		"loop-short":    shown(repairing("median.go"), 80, 9),
		"items":         shown(scanning(8), 80, 24),
		"items-1000":    shown(scanning(1000), 100, 24),
		"items-50000":   shown(scanning(50000), 100, 24),
		"wrong-answer":  wrong,
		"long-question": long,
	} {
		t.Run(name, func(t *testing.T) { testenv.Golden(t, "testdata/"+name+".txt", m.View().Content+"\n") })
	}
}

func TestAnyTextStaysTextInAnyWindow(t *testing.T) {
	const hostile = "\x1b[2J\x1b]52;c;eA==\a\u009b31m\u202e\r\b\x1b[31m日本語 👩‍👩‍👧\xff\tend\nmore"
	keyed := scanning(8)
	keyed.view.Stages[0].Stages[0].Name = hostile
	for _, s := range []snapshot{repairing(hostile), keyed, scanning(1000), asked(repairing(hostile), anyText, strings.Repeat(hostile, 9))} {
		for _, width := range []int{1, 2, 7, 20, 59, 60, 200} {
			for _, height := range []int{1, 2, 3, 4, 5, 8, 24} {
				m := shown(s, width, height)
				m.press(tea.PasteMsg{Content: hostile}, tea.KeyLeft)
				view := m.View()
				lines := strings.Split(view.Content, "\n")
				require.LessOrEqual(t, len(lines), height)
				for _, line := range lines {
					require.LessOrEqual(t, ansi.StringWidth(line), width, "%q", line)
					require.False(t, strings.ContainsAny(line, "\x1b\a\u009b\u202e\r\b\t"), "%q", line)
				}
				if c := view.Cursor; c != nil {
					require.True(t, c.X >= 0 && c.X < width && c.Y >= 0 && c.Y < len(lines), "%v in %dx%d", c, width, height)
				}
			}
		}
	}
}

func TestColourChangesNoText(t *testing.T) {
	m := shown(repairing("median.go"), 70, 24)
	plain := m.View().Content
	m.colour = true
	require.Contains(t, m.View().Content, "\x1b[32m✓")
	require.Equal(t, plain, ansi.Strip(m.View().Content))
}

func TestEditingAnAnswer(t *testing.T) {
	for want, keys := range map[string][]any{
		"né":       {tea.KeyBackspace, "néé", tea.KeyBackspace, tea.KeyDelete},
		"abc":      {"b", tea.KeyHome, tea.KeyLeft, "a", tea.KeyEnd, tea.KeyRight, "c"},
		"one ":     {"one twó ", ctrl('w')},
		"b":        {"abc", tea.KeyLeft, ctrl('k'), tea.KeyLeft, ctrl('u')},
		"ac":       {"abc", tea.KeyLeft, tea.KeyLeft, ctrl('d')},
		"one\ntwo": {tea.PasteMsg{Content: "one\rtwo"}},
	} {
		s := asked(running(), anyText, "Name?")
		m := shown(s, 80, 24)
		m.press(append(keys, tea.KeyEnter)...)
		require.Len(t, s.question.answer, 1, want)
		require.Equal(t, want, <-s.question.answer)
	}
}

func TestAQuestionTakesOneAnswerTypedAfterItIsShown(t *testing.T) {
	m, s := shown(running(), 80, 24), asked(running(), yesNo, "Ship it?")
	m.press("yes", s, tea.KeyEnter)
	require.Empty(t, s.question.answer)

	m.press("no", tea.KeyEnter, s, "yes", tea.KeyEnter, tea.KeyEscape) // a snapshot may be older than the answer
	require.Equal(t, "no", <-s.question.answer)
	require.NotContains(t, m.View().Content, "Ship it?")

	withdrawn := asked(running(), yesNo, "Still there?")
	m.press(withdrawn, "yes", running(), tea.KeyEnter)
	require.Empty(t, withdrawn.question.answer)
}

func TestLeavingAQuestion(t *testing.T) {
	for _, key := range []any{tea.KeyEscape, ctrl('d')} {
		s := asked(running(), yesNo, "Ship it?")
		shown(s, 80, 24).press(key)
		select {
		case _, answered := <-s.question.answer:
			require.False(t, answered)
		default:
			t.Errorf("the question is still open after %v", key)
		}
	}
}

func TestAnActionLastsAsLongAsItsCall(t *testing.T) {
	s := New(t.Context(), cli.Streams{})
	s.Attach(func() *run.View { return &run.View{} })
	s.Observe(run.Event{Kind: run.ModelActed, Address: "code", Action: "Read a.go"})
	s.Observe(run.Event{Kind: run.ModelActed, Address: "code", Action: "Edit a.go\nwith more"})
	before := s.collect()
	s.Observe(run.Event{Kind: run.CallEnded, Address: "code"})
	require.Equal(t, map[ir.Address]string{"code": "Edit a.go"}, before.actions)
	require.Empty(t, s.collect().actions)
}

func TestANoticeWaitsOnlyWhileAFrameIsUp(t *testing.T) {
	var terminal strings.Builder
	s := New(t.Context(), cli.Streams{Err: &terminal})
	s.Attach(func() *run.View { return &run.View{} })
	fmt.Fprintln(s, "before")
	s.setOnScreen(true)
	fmt.Fprintln(s, "above")
	require.Equal(t, []string{"above"}, s.collect().notices)
	fmt.Fprintln(s, "late")
	require.Equal(t, "before\n", terminal.String())
	s.setOnScreen(false)
	require.Equal(t, "before\nlate\n", terminal.String())
}

func BenchmarkFrame(b *testing.B) {
	for _, items := range []int{10, 1000} {
		m := shown(scanning(items), 100, 40)
		b.Run(fmt.Sprint(items), func(b *testing.B) {
			for b.Loop() {
				m.View()
			}
		})
	}
}

func TestAQuestionShowsItsTextsAndTakesAComment(t *testing.T) {
	s := asked(repairing("median.go"), anyText, "Ship it?")
	s.question.Show = []run.Shown{{Title: "diff", Text: "-old\n+new\n"}}
	s.question.IsComment = true
	m := shown(s, 80, 24)
	require.Contains(t, m.View().Content, "Ship it?\n\n== diff ==\n-old\n+new\ncomment [Enter for none]:")
	m.press(tea.KeyEnter)
	require.Empty(t, <-s.question.answer)
}
