package drivers

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

var noon = time.Date(2026, time.December, 25, 12, 0, 0, 0, time.UTC)

var streams = map[string]func() stream{
	"claude": func() stream { return new(claudeStream) },
	"codex":  func() stream { return new(codexStream) },
	"gemini": func() stream { return new(geminiStream) },
	"chat":   func() stream { return new(chatStream) },
}

// A transcript is a section of testdata/PROTOCOL.txtar: lines of stdout, with
// "stderr: TEXT" and "exit: CODE" among them, and then "want: REPLY". A fault's
// detail need only contain the one wanted. Events that are no progress start with "~".
type transcript struct {
	name   string
	events []string
	end    programEnd
	want   backend.Reply
}

func transcripts(t testing.TB, protocol string) []transcript {
	data, err := os.ReadFile(filepath.Join("testdata", protocol+".txtar"))
	require.NoError(t, err)
	var all []transcript
	for _, file := range txtar.Parse(data).Files {
		tr := transcript{name: file.Name, end: programEnd{now: noon}}
		for line := range strings.Lines(string(file.Data)) {
			switch kind, rest, _ := strings.Cut(line, ": "); kind {
			case "stderr":
				tr.end.stderr += rest
			case "exit":
				_, err = fmt.Sscan(rest, &tr.end.exit.Code)
			case "want":
				err = json.Unmarshal([]byte(rest), &tr.want)
			default:
				tr.events = append(tr.events, strings.TrimSpace(line))
			}
			require.NoError(t, err, file.Name)
		}
		all = append(all, tr)
	}
	require.NotEmpty(t, all)
	return all
}

func TestStreams(t *testing.T) {
	for protocol, newStream := range streams {
		for _, tr := range transcripts(t, protocol) {
			t.Run(protocol+"/"+tr.name, func(t *testing.T) {
				s := newStream()
				for _, event := range tr.events {
					event, idle := strings.CutPrefix(event, "~")
					p := s.event([]byte(event))
					assert.Equal(t, idle, !p.working && !p.final, event)
				}
				got := s.reply(tr.end)
				if got.Fault != nil && tr.want.Fault != nil {
					assert.Contains(t, got.Fault.Detail, tr.want.Fault.Detail)
					got.Text, got.Fault.Detail, got.Fault.ResetsAt = "", tr.want.Fault.Detail, got.Fault.ResetsAt.UTC()
				}
				assert.Equal(t, tr.want, got)
			})
		}
	}
}

func fuzzStream(f *testing.F, protocol string) {
	for _, tr := range transcripts(f, protocol) {
		f.Add(strings.ReplaceAll(strings.Join(tr.events, "\n"), "~", ""), tr.end.stderr, tr.end.exit.Code)
	}
	f.Fuzz(func(t *testing.T, stdout, stderr string, code int) {
		s, final := streams[protocol](), false
		events := &lineWriter{handle: func(line []byte) { final = s.event(line).final || final }}
		fmt.Fprintln(events, stdout)
		if reply := s.reply(programEnd{proc.Exit{Code: code}, stderr, noon}); !final {
			require.NotNil(t, reply.Fault, "only a final event makes a success")
		}
	})
}

func FuzzClaude(f *testing.F) { fuzzStream(f, "claude") }
func FuzzCodex(f *testing.F)  { fuzzStream(f, "codex") }
func FuzzGemini(f *testing.F) { fuzzStream(f, "gemini") }
func FuzzChat(f *testing.F)   { fuzzStream(f, "chat") }

func FuzzCodexRollout(f *testing.F) {
	f.Add(`{"type":"response_item","payload":{"type":"function_call","call_id":"1","arguments":"{\"cmd\":\"touch a\"}"}}
{"type":"token_usage_record"}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"a: Read-only file system\n"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var turns codexTurns
		var rollouts codexRollouts
		lines := 0
		for line := range strings.Lines(text) {
			lines++
			turns.line([]byte(line))
			var parsed codexRolloutLine
			decodeEvent([]byte(line), &parsed)
			rollouts.readMainLine(parsed)
		}
		require.LessOrEqual(t, max(turns.count, len(rollouts.tools.refused)), lines/2, "each takes a call and its end")
	})
}

func FuzzACP(f *testing.F) {
	f.Add(`{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"hi"}}}}`)
	f.Add(`{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"1","title":"t","content":[{"type":"diff","path":"a","newText":""}]}}}`)
	f.Add(`{"sessionId":"s","options":[{"optionId":"yes","name":"","kind":"allow_once"}],"toolCall":{"toolCallId":"1","kind":"edit","locations":[{"path":"a"}]}}`)
	f.Fuzz(func(t *testing.T, line string) {
		s := acpSession{prompted: true, watch: startWatchdog(t.Context(), backend.Request{})}
		defer s.watch.stop()
		s.receive([]byte(line))
		_, _ = s.handle(t.Context(), "session/request_permission", json.RawMessage(line))
	})
}

func TestWaits(t *testing.T) {
	transient := func(d time.Duration) backend.Fault { return backend.Fault{Class: backend.Transient, RetryAfter: d} }
	limit := func(d time.Duration) backend.Fault {
		return backend.Fault{Class: backend.UsageLimit, ResetsAt: noon.Add(d)}
	}
	const day = 24 * time.Hour
	for message, want := range map[string]backend.Fault{
		"Rate limit reached. Please try again in 250ms.":                      transient(250 * time.Millisecond),
		"Rate limit reached. Please try again in 1m30.5s.":                    transient(90500 * time.Millisecond),
		"You exceeded your current quota. Please retry in 34s.":               transient(34 * time.Second),
		"Rate limit reached for tokens per day. Please try again in 7h12m0s.": limit(7*time.Hour + 12*time.Minute),
		"You have exhausted your capacity. Your quota will reset after 3h2s.": limit(3*time.Hour + 2*time.Second),
		"You've hit your usage limit. Try again in 4 days 2 hours 1 minute.":  limit(4*day + 2*time.Hour + time.Minute),
		"You’ve hit your usage limit. Try again at 1:13 PM.":                  limit(74 * time.Minute),
		"You’ve hit your usage limit. Try again at 12:00 PM.":                 limit(time.Minute),
		"You’ve hit your usage limit. Try again at 9:13 AM.":                  limit(21*time.Hour + 14*time.Minute),
		"You’ve hit your usage limit. Try again at Jan 2nd, 2027 12:00 PM.":   limit(8*day + time.Minute),
		"You've hit your weekly limit · resets Jan 2 at 12pm (UTC)":           limit(8*day + time.Minute),
		"You've hit your weekly limit · resets 3pm (Nowhere/Land)":            {Class: backend.UsageLimit},
		"You’ve hit your usage limit. Try again at Dec 24th, 2026 9:13 AM.":   {Class: backend.UsageLimit},
	} {
		want.Detail = message
		assert.Equal(t, &want, classify(0, message, noon))
	}
}

func FuzzClassify(f *testing.F) {
	f.Add(429, "usage limit; try again in 999999 days 1.5s")
	f.Add(0, "usage limit resets Feb 30th, 2027 at 13:99pm (UTC)")
	f.Fuzz(func(t *testing.T, status int, message string) {
		fault := classify(status, message, noon)
		require.True(t, fault.RetryAfter >= 0 && fault.RetryAfter <= longestBackoff)
		require.True(t, fault.ResetsAt.IsZero() || fault.ResetsAt.After(noon))
	})
}
