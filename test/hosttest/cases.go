package hosttest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

var cases = map[string]func(*runningCase){
	"repair": func(c *runningCase) {
		r := c.start().completes(`{"rounds": 2}`)
		assert.Equal(c, 5, r.Spent.Calls, "two rounds of two, and one retry")
		assert.Equal(c, map[string]string{"code": "claude:opus", "qe": "codex"}, r.Models)
		assert.Equal(c, "Hello\n", c.file("greeting.txt"))
		assert.Equal(c, run.RunExists, c.refused(c.host.Start(c.Context(), c.request())))
		assert.Equal(c, run.AlreadyCompleted, c.refused(c.host.Resume(c.Context(), run.Resume{ID: c.id})))
		assert.Equal(c, run.RunNotFound, c.refused(c.host.Resume(c.Context(), run.Resume{ID: "nobody"})))
	},

	"generated": func(c *runningCase) {
		c.start().pauses(run.PlanPause, "approve")
		r := c.resume(run.Changes{Answers: []run.Answer{{Pause: "approve", Text: "yes"}}}).completes(`{"seen": "Hello\n"}`)
		assert.Equal(c, 3, r.Spent.Calls, "a refused plan, an admitted one, and its agent")
		assert.Equal(c, "Hello\n", c.file("src/greeting.txt"))
		v, err := c.host.Inspect(c.Context(), c.id)
		require.NoError(c, err)
		assert.Equal(c, run.StageOK, v.Find("work.code")[0].State)
		assert.Contains(c, v.Find("work")[0].Generated.Text, `agent "code"`)
	},

	"writers": func(c *runningCase) {
		c.start().completes(`{"all": "0\n1\n2\n3\n4\n5\n", "found": ["part/5"]}`)
		assert.Equal(c, "3\n", c.file("part/3"))
	},

	"patches": func(c *runningCase) {
		c.start().completes(`{
			"files": ["notes.txt", "other.txt"],
			"seen": "left\nmiddle\nright\n",
			"subject": "Both sides\n"
		}`)
		assert.Equal(c, "left\nmiddle\nright\n", c.file("notes.txt"))
	},

	"backlog": func(c *runningCase) {
		c.start().completes(`{"failed": ["gate-failed", "held-back"], "commits": "ab"}`)
		retry := run.Changes{RetryFailed: true}
		assert.Equal(c, 5, c.resume(retry).completes(`{"failed": [], "commits": "abcd"}`).Spent.Calls)
		assert.Equal(c, "a\nb\nc\nd\n", c.file("list.txt"))
		assert.Equal(c, run.AlreadyCompleted, c.refused(c.host.Resume(c.Context(), run.Resume{ID: c.id, Changes: retry})))
	},

	"values": func(c *runningCase) {
		c.start().completes(`{"bytes": "fffe00", "size": "3000000", "length": 3000000, "token": "16"}`)
	},

	"diff": func(c *runningCase) {
		c.start().completes(`{"tree": "+++ b/apart.txt|+apart", "loop": "+++ b/log.txt|+round 1|+round 2"}`)
	},

	"request": func(c *runningCase) {
		r := c.start()
		r.is(run.Completed)
		arguments := func(output string) []string {
			var text string
			require.NoError(c, json.Unmarshal(r.Outputs[output], &text))
			return strings.Fields(text)
		}
		assert.Subset(c, arguments("none"), []string{"opus", "--tools="})
		assert.Subset(c, arguments("some"), []string{"sonnet", "--tools=Grep"})
		assert.Subset(c, arguments("usual"), []string{"opus", "--tools=Read,Grep,Glob"})
	},

	"pause": func(c *runningCase) {
		c.start().pauses(run.BudgetExhausted, "second")
		c.resume(run.Changes{Extra: run.Extra{Calls: 2}}).pauses(run.PlanPause, "approve")
		v, err := c.host.Inspect(c.Context(), c.id)
		require.NoError(c, err)
		assert.Equal(c, run.StageWaiting, v.Find("approve")[0].State)

		answer := func(text string) run.Changes {
			return run.Changes{Answers: []run.Answer{{Pause: "approve", Text: text}}}
		}
		notABool := run.Resume{ID: c.id, Changes: answer("perhaps")}
		assert.Equal(c, run.BadUsage, c.refused(c.host.Resume(c.Context(), notABool)))
		assert.Equal(c, 2, c.resume(answer("yes")).completes(`{"approved": true, "said": "one"}`).Spent.Calls)

		c.resume(run.Changes{Redo: []ir.Pattern{"second"}}).pauses(run.PlanPause, "approve")
		ask := func(context.Context, run.Hold) (string, error) { return "no", nil }
		asking := run.Resume{ID: c.id, Audience: run.Audience{Ask: ask}}
		c.result(c.host.Resume(c.Context(), asking)).completes(`{"approved": false, "said": "two"}`)
	},

	"comment": func(c *runningCase) {
		assert.Equal(c, []run.Shown{{Text: "+new"}}, c.start().pauses(run.PlanPause, "approve").Holds[0].Show)
		ask := func(ctx context.Context, question run.Hold) (string, error) {
			switch {
			case question.Stage == "size":
				<-ctx.Done()
				return "", ctx.Err()
			case question.IsComment:
				return "too long", nil
			}
			return "no", nil
		}
		asking := run.Resume{ID: c.id, Audience: run.Audience{Ask: ask, By: "me"}}
		c.result(c.host.Resume(c.Context(), asking)).completes(`{"said": "me: too long", "size": 3}`)
	},

	"sensitive": func(c *runningCase) {
		c.start().pauses(run.PlanPause, "approve")
		yes := run.Changes{Answers: []run.Answer{{Pause: "approve", Text: "yes"}}}
		c.resume(yes).completes(`{"first": "9 [redacted]\n", "second": "9 [redacted]\n"}`)
		v, err := c.host.Inspect(c.Context(), c.id)
		require.NoError(c, err)
		assert.Equal(c, 1, v.Find("first")[0].Tries)
		stored, err := json.Marshal(v)
		require.NoError(c, err)
		assert.NotContains(c, string(stored), "123456789")
	},

	"sensitive_service": func(c *runningCase) {
		c.start().pauses(run.PlanPause, "approve")
		c.resume(run.Changes{Answers: []run.Answer{{Pause: "approve", Text: "yes"}}}).completes(`{"approved": true}`)
	},

	"branch": func(c *runningCase) {
		c.start().completes(`{"log": "Second\nFirst\ntwo\n"}`)
	},

	"failure": func(c *runningCase) {
		c.start().fails(run.UndeclaredWrite, "code")
		c.resume(run.Changes{Accept: []ir.Pattern{"code"}}).fails(run.CommandFailed, "test")
		fixed := run.Resume{ID: c.id, Program: c.compile("fixed.hcl")}
		assert.Equal(c, run.StaleInputRefused, c.refused(c.host.Resume(c.Context(), fixed)))
		fixed.Replan = true
		assert.Equal(c, 1, c.result(c.host.Resume(c.Context(), fixed)).completes(`{"stray": "oops"}`).Spent.Calls)
	},

	"content": func(c *runningCase) {
		r := c.start().pauses(run.StaleEvidence, "ship")
		assert.Equal(c, "codex", r.Models["second"], "the draft reached it through a command")
		assert.Equal(c, []ir.Address{"qe"}, r.Holds[0].Redo)
		assert.Contains(c, r.Holds[0].Detail, "a.txt changed after qe passed")
		assert.Equal(c, []run.ChangedFile{{Path: "a.txt", Authors: []string{"anthropic"}, ByCommand: true}}, r.Evidence.Files)
	},

	"beside": func(c *runningCase) {
		assert.Contains(c, c.start().fails(run.UndeclaredWrite, "code").Failure.Detail, "test.sh")
	},

	"user_work": func(c *runningCase) {
		assert.Contains(c, c.start().fails(run.UserWorkLost, "tidy").Failure.Detail, "notes.txt")
		c.resume(run.Changes{}).fails(run.UserWorkLost, "tidy")
		r := c.resume(run.Changes{Accept: []ir.Pattern{"tidy"}})
		r.is(run.Completed)
		assert.Equal(c, 1, r.Spent.Calls)
	},

	"session": func(c *runningCase) {
		c.start().pauses(run.PlanPause, "approve")
		yes := run.Changes{Answers: []run.Answer{{Pause: "approve", Text: "yes"}}}
		c.resume(yes).completes(`{"first": false, "second": true}`)
	},

	"limits": func(c *runningCase) {
		r := c.start().fails(run.BarrierTimeout, "never")
		assert.Contains(c, r.Failure.Detail, "after 1s, no file matches")
		assert.Equal(c, "codex", r.Models["ask"])
	},

	"services": func(c *runningCase) {
		out := c.TempDir()
		req := c.request()
		req.Settings.Inputs = map[string]json.RawMessage{"out": json.RawMessage(strconv.Quote(out))}
		r := c.result(c.host.Start(c.Context(), req)).fails(run.ServiceFailed, "crash")
		assert.Contains(c, r.Failure.Detail, "with exit status 3; its log ends:\nno database")
		require.Len(c, r.Warnings, 1)
		assert.Equal(c, `notify "log": sh ended with exit status 1: service-failed at crash`, r.Warnings[0].Detail)

		require.NoError(c, os.WriteFile(filepath.Join(out, "fixed"), nil, 0o600))
		c.resume(run.Changes{}).completes(`{"log": "serving hello\n"}`)
		cleanups, err := os.ReadFile(filepath.Join(out, "cleanups"))
		require.NoError(c, err)
		assert.Equal(c, "down\ndown\n", string(cleanups))
	},

	"interrupt": func(c *runningCase) {
		mark := filepath.Join(c.TempDir(), "begun")
		req := c.request()
		req.Settings.Inputs = map[string]json.RawMessage{"mark": json.RawMessage(strconv.Quote(mark))}
		ctx, stop := context.WithCancel(c.Context())
		go func() {
			defer stop()
			for _, err := os.Stat(mark); err != nil && ctx.Err() == nil; _, err = os.Stat(mark) {
				time.Sleep(50 * time.Millisecond)
			}
		}()
		c.result(c.host.Start(ctx, req)).is(run.Interrupted)
		assert.FileExists(c, mark+".down")
		c.resume(run.Changes{}).pauses(run.OutcomeUnknown, "deploy")
		c.resume(run.Changes{Accept: []ir.Pattern{"deploy"}}).completes(`{"left": "half\n"}`)
	},
}
