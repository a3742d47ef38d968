package git

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The events of a push over HTTP, whose pack-objects is several processes down.
const pushTrace = `{"event":"start","sid":"a","argv":["git","push","-o","ci.skip","https://me:token@host.example/r.git?key=1","main"]}
{"event":"def_repo","sid":"a","repo":1,"worktree":"/project"}
{"event":"cmd_name","sid":"a","name":"push"}
{"event":"start","sid":"cut off
{"event":"cmd_name","sid":"a/b/c/d","name":"pack-objects"}
{"event":"exit","sid":"a","code":0}
`

func pushesIn(trace string) []string {
	return TracedPushes(strings.NewReader(trace), func(worktree string) bool { return worktree == "/project" })
}

func TestTracedPushes(t *testing.T) {
	assert.Equal(t, []string{"https://host.example/r.git"}, pushesIn(pushTrace))
	for what, edit := range map[string][2]string{
		"it was rejected":            {`"code":0`, `"code":1`},
		"another process packed":     {`a/b/c/d`, `ab/c`},
		"it is another repository":   {`/project`, `/tmp/fixture`},
		"it is a stash, and no push": {`"name":"push"`, `"name":"stash"`},
	} {
		assert.Empty(t, pushesIn(strings.Replace(pushTrace, edit[0], edit[1], 1)), what)
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(pushTrace)
	f.Add(`{"event":"start","argv":["push","-o"]}`)
	f.Fuzz(func(t *testing.T, trace string) {
		assert.LessOrEqual(t, len(pushesIn(trace)), strings.Count(trace, "\n")/4)
	})
}
