package report

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

func at(seconds int) time.Time { return time.Unix(int64(1e9+seconds), 0) }

func agent(address ir.Address, name, family string, from, to int, spent run.Spend) *run.Stage {
	return &run.Stage{
		Address: address, Name: name, Kind: stdlib.Agent, State: run.StageOK, StartedAt: at(from), EndedAt: at(to), Tries: 1, Spent: spent,
		Attempts: []run.Attempt{{Try: 1, Families: []string{family}, StartedAt: at(from), EndedAt: at(to), Spent: spent}},
	}
}

func TestThousandItemsMakeASmallPage(t *testing.T) {
	scan := &run.Stage{Address: "scan", Name: "scan", Kind: stdlib.Fanout, State: run.StageOK, StartedAt: at(0), EndedAt: at(250), Total: 1000, Count: 1000}
	for i := range 1000 { // four at a time
		item := scan.Address.At(strconv.Itoa(i))
		read := agent(item.Child("read"), "read", "openai", i/4, i/4+1, run.Spend{Calls: 1, Unpriced: 1})
		read.Text = fmt.Sprintf("reply %d.", i) + strings.Repeat("x", 20000)
		scan.Stages = append(scan.Stages, &run.Stage{
			Address: item, Kind: run.Item, State: run.StageOK, StartedAt: read.StartedAt, EndedAt: read.EndedAt, Stages: []*run.Stage{read},
		})
	}
	var out strings.Builder
	v := &run.View{ID: "r", StartedAt: at(0), UpdatedAt: at(250), Spent: run.Spend{Calls: 1000, Tokens: 1234567, Unpriced: 1000}, Stages: []*run.Stage{scan}}
	_, err := Write(t.Context(), &out, v, Options{})
	require.NoError(t, err)

	page := out.String()
	assert.Less(t, len(page), 4<<20)
	assert.Equal(t, 4, strings.Count(page, ">250 items<"), "a row of the timeline for each that ran together")
	assert.Equal(t, 1, strings.Count(page, ">scan, row 4: <"))
	assert.Equal(t, 1000, strings.Count(page, "This is cut short"))
	assert.True(t, strings.Contains(page, "reply 999."))
	assert.True(t, strings.Contains(page, "<dd>1,234,567<"))
	assert.False(t, strings.Contains(page, "$0"), "an unknown cost is not nothing")
}

func TestCostsAddUpToTheRun(t *testing.T) {
	p := &page{View: &run.View{
		Spent: run.Spend{Calls: 4, Reported: 3.5, Subscription: 4},
		Stages: []*run.Stage{
			agent("l[1].code", "code", "anthropic", 0, 1, run.Spend{Calls: 1, Reported: 1}),
			agent("l[2].code", "code", "openai", 1, 2, run.Spend{Calls: 1, Reported: 2}),
			agent("plan", "plan", "anthropic", 2, 3, run.Spend{Calls: 1, Subscription: 4}),
		},
	}}
	p.addCosts()
	gone := run.Spend{Calls: 1, Reported: 0.5}
	assert.Equal(t, []cost{
		{"plan", run.Spend{Calls: 1, Subscription: 4}, 100},
		{"code", run.Spend{Calls: 2, Reported: 3}, 75},
		{"no longer in the plan", gone, 12.5},
	}, p.ByStage)
	assert.Equal(t, []cost{
		{"anthropic", run.Spend{Calls: 2, Reported: 1, Subscription: 4}, 100},
		{"openai", run.Spend{Calls: 1, Reported: 2}, 40},
		{"no longer in the plan", gone, 10},
	}, p.ByFamily)
}

func TestANightsPauseIsANarrowBreak(t *testing.T) {
	const morning = 40000
	before, after := interval{at(0), at(60)}, interval{at(morning), at(morning + 40)}
	a := newAxis(interval{before.from, after.to}, []interval{after, before, {at(10), at(20)}})
	assert.Equal(t, []interval{{before.to, after.from}}, a.breaks)
	assert.InDelta(t, 60/1.03, a.bar(before, "", "").Width, 0.01)
	assert.InDelta(t, 63/1.03, a.bar(after, "", "").Left, 0.01)

	instant := interval{at(0), at(0)}
	assert.Equal(t, bar{}, newAxis(instant, nil).bar(instant, "", ""))
}

const patch = `diff --git a/a b.sql b/a b.sql
index 1..2 100644
--- a/a b.sql
+++ b/a b.sql
@@ -1 +1 @@
--- an old comment
+++ a new one
diff --git "a/caf\303\251.png" "b/caf\303\251.png"
new file mode 100644
GIT binary patch
literal 1
IcmZPo000310RR91
`

func TestParseDiff(t *testing.T) {
	assert.Equal(t, []diff{
		{File: "a b.sql", Added: 1, Removed: 1, Lines: []line{{"hunk", "@@ -1 +1 @@"}, {"del", "--- an old comment"}, {"add", "+++ a new one"}}},
		{File: "café.png", Lines: []line{{"hunk", "new file mode 100644"}, {"hunk", "GIT binary patch"}}},
	}, parseDiff(patch, 100))
	assert.Equal(t, []diff{
		{File: "a b.sql", Added: 1, Removed: 1, Lines: []line{{"hunk", "@@ -1 +1 @@"}}, More: 2},
		{File: "café.png", More: 2},
	}, parseDiff(patch, 1))
}

func FuzzParseDiff(f *testing.F) {
	f.Add(patch)
	f.Add("diff --git \n+")
	f.Fuzz(func(t *testing.T, text string) {
		kept := 0
		for _, d := range parseDiff(text, 3) {
			kept += len(d.Lines)
		}
		require.LessOrEqual(t, kept, 3)
	})
}
