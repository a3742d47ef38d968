package journal

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

func printed(stage ir.Address, stdout, stderr string) history.Record {
	exit := &effect.Exit{Stdout: effect.Stream{Text: stdout}, Stderr: effect.Stream{Text: stderr}}
	return history.Record{Facts: []history.Fact{{Stage: stage, Ended: &history.Ended{Exit: exit}}}}
}

func exitOf(record history.Record) *effect.Exit { return record.Facts[0].Ended.Exit }

func store(t testing.TB, records ...history.Record) (dir string) {
	dir = t.TempDir()
	w := NewReader(dir).Writer()
	for _, record := range records {
		require.NoError(t, w.Append(record))
	}
	require.NoError(t, w.Close())
	return dir
}

func readAll(t testing.TB, r *Reader) (records []history.Record) {
	require.NoError(t, r.Read(func(record history.Record) error {
		records = append(records, record)
		return nil
	}))
	return records
}

func everything(ir.Address, string) bool { return true }

func TestLongOutputStaysOnDiskUntilItIsRead(t *testing.T) {
	inline := strings.Repeat("a \"line\"\n", 1000) + `\`
	ownFile := strings.Repeat(inline, 10)
	r := NewLazyReader(store(t, printed("a", inline, "short"), printed("b", ownFile, inline)))
	records := readAll(t, r)
	omitted := effect.Stream{Omitted: true}
	assert.Equal(t, &effect.Exit{Stdout: omitted, Stderr: effect.Stream{Text: "short"}}, exitOf(records[0]))
	assert.Equal(t, &effect.Exit{Stdout: omitted, Stderr: omitted}, exitOf(records[1]))

	require.NoError(t, r.LoadOutput(func(stage ir.Address, field string) bool { return stage == "b" && field == "stdout" }))
	assert.Equal(t, omitted, exitOf(records[0]).Stdout)
	assert.Equal(t, &effect.Exit{Stdout: effect.Stream{Text: ownFile}, Stderr: omitted}, exitOf(records[1]))
}

func TestAResultThatIsRecordedAgainKeepsItsOutput(t *testing.T) {
	long := strings.Repeat("x", 5000)
	dir := store(t, printed("a", long, ""))
	r := NewLazyReader(dir)
	earlier := readAll(t, r)[0]
	w := r.Writer()
	defer w.Close()
	require.NoError(t, w.Append(earlier))

	fresh := printed("b", "", long)
	require.NoError(t, w.Append(fresh))
	w.OmitOutput(&fresh, func(ir.Address, string) bool { return false })
	require.Empty(t, exitOf(fresh).Stderr.Text)
	require.NoError(t, w.Append(fresh))

	a := printed("a", long, "")
	b := printed("b", "", long)
	assert.Equal(t, []history.Record{a, a, b, b}, readAll(t, NewReader(dir)))
}

func TestDamageToOmittedOutputIsReported(t *testing.T) {
	dir := store(t, printed("a", strings.Repeat("x", 2*maxInline), ""))
	path := filepath.Join(dir, recordFile(1))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[len(data)/2] = 'y'
	require.NoError(t, os.WriteFile(path, data, 0o600))
	assert.ErrorContains(t, NewLazyReader(dir).Read(func(history.Record) error { return nil }), "checksum")
}

func TestAValueThatLooksLikeOutputIsKept(t *testing.T) {
	value := json.RawMessage(`{"stdout":{"text":"` + strings.Repeat("x", 5000) + `"}}`)
	opened := &history.Opened{Settings: run.Settings{Inputs: map[string]json.RawMessage{"in": value}}}
	records := readAll(t, NewLazyReader(store(t, history.Record{Facts: []history.Fact{{Opened: opened}}})))
	assert.Equal(t, value, records[0].Facts[0].Opened.Settings.Inputs["in"])
}

func FuzzLazyReader(f *testing.F) {
	f.Add(`\`, `"stdout":{"text":"`, uint16(2000))
	f.Add("-", `\"`, uint16(minOmitted))
	f.Fuzz(func(t *testing.T, stdout, stderr string, times uint16) {
		repeat := func(text string) string { return strings.Repeat(text[:min(len(text), 50)], int(times)) }
		dir := store(t, printed("a", repeat(stdout), repeat(stderr)))
		lazy := NewLazyReader(dir)
		records := readAll(t, lazy)
		require.NoError(t, lazy.LoadOutput(everything))
		require.Equal(t, readAll(t, NewReader(dir)), records)
	})
}
