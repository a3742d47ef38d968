package mock_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/mock"
	"dzplan/stdlib"
	"dzplan/test/testenv"
)

func read(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func parse(t *testing.T, name, src string) *mock.Script {
	script, diags := mock.Parse(name, []byte(src))
	require.Empty(t, diags)
	return script
}

func request(stage ir.Address, dir string) backend.Request {
	return backend.Request{Setup: backend.Setup{Backend: &ir.Backend{}}, Stage: stage, Dir: dir, Log: io.Discard, Progress: func(string) {}}
}

func TestPlay(t *testing.T) {
	for _, name := range []string{"full.hcl", "full.json"} {
		asWindowsSavesIt := "\uFEFF" + strings.ReplaceAll(read(t, "testdata/"+name), "\n", "\r\n")
		script, dir := parse(t, name, asWindowsSavesIt), t.TempDir()
		testenv.WriteFile(t, filepath.Join(dir, "sum.go"), "return a - b\r\n}\r\n")
		testenv.WriteFile(t, filepath.Join(dir, "old/file"), "")

		first, err := script.Find("repair[1].code", "code", 1)
		require.NoError(t, err)
		now := time.Unix(0, 0)
		assert.Equal(t, &backend.Fault{Class: backend.UsageLimit, Detail: "a scripted fault (usage-limit)", ResetsAt: now.Add(time.Hour)}, first.Answer(now).Fault)

		for nth := 2; nth <= 3; nth++ {
			reply, err := script.Play(t.Context(), request("repair[1].code", dir), "code", nth)
			require.NoError(t, err)
			assert.Equal(t, backend.Reply{Text: "Fixed.", Model: "claude-opus-4", Usage: backend.Usage{Input: 100, Output: 20, USD: new(0.25)}}, reply)
			assert.Equal(t, "return a + b\r\n}\r\n", read(t, filepath.Join(dir, "sum.go")))
			assert.Equal(t, "#!/bin/sh\n", read(t, filepath.Join(dir, "bin/run.sh")))
			assert.NoDirExists(t, filepath.Join(dir, "old"))
		}

		reply, err := script.Play(t.Context(), request("repair[2].qe", dir), "qe", 2)
		require.NoError(t, err)
		_, err = values.Decode(stdlib.Verdict, []byte(reply.Text))
		require.NoError(t, err)

		slow := request("repair[1].qe", dir)
		slow.Idle = time.Millisecond
		reply, err = script.Play(t.Context(), slow, "qe", 1)
		require.NoError(t, err)
		assert.Equal(t, backend.Timeout, reply.Fault.Class)

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		reply, _ = script.Play(cancelled, request("repair[1].qe", dir), "qe", 1)
		assert.NotNil(t, reply.Fault)
		assert.Equal(t, backend.Status{Installed: true, Priced: true, Metered: true}, script.Status(&ir.Backend{}))
	}
}

func TestChangesThatCannotBeMade(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "f"), "x x")
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "out")))
	for want, change := range map[string]mock.Change{
		"occurs 2 times": {Op: mock.Edit, Path: "f", Old: "x", New: "y"},
		"occurs 0 times": {Op: mock.Edit, Path: "f", Old: "z", New: "y"},
		"no such file":   {Op: mock.Edit, Path: "g", Old: "x", New: "y"},
		"escapes":        {Op: mock.Write, Path: "out/f"},
	} {
		assert.ErrorContains(t, change.Apply(dir), want)
	}
	assert.NoFileExists(t, filepath.Join(outside, "f"))
}

func TestErrorsAreReportedTogether(t *testing.T) {
	src := read(t, "testdata/faulty.hcl")
	script, diags := mock.Parse("faulty.hcl", []byte(src))
	assert.Nil(t, script)
	got := map[int]string{}
	for _, d := range diags {
		got[d.Range.Start.Line] += fmt.Sprintf("%s: %s; %s\n", d.Rule, d.Message, d.Fix)
	}
	for i, line := range strings.Split(src, "\n") {
		if _, want, ok := strings.Cut(line, "# want "); ok {
			assert.Regexp(t, strings.Trim(want, "`"), got[i+1], "line %d", i+1)
		} else {
			assert.Empty(t, got[i+1], "line %d", i+1)
		}
	}
}

func TestUnparseableFiles(t *testing.T) {
	for _, c := range []struct{ name, src, want string }{
		{"m.hcl", "mock \"a\" {\n reply {", "m.hcl:2:8: error: unclosed"},
		{"m.json", "{\n\"mock\": }", "m.json:2:"},
		{"m.hcl", "\xff\xfe", "encoded as UTF-16"},
		{"m.hcl", "# a comment that would hide the rest\rmock \"a\" {}\r", "carriage return alone"},
		{"m.JSON", "{\"mock\":\u00a0{}}", "m.JSON:1:9: error: this space is the special character U+00A0"},
		{"m.hcl", "a = " + strings.Repeat("(", 50_000), "nesting is deeper"},
		{"m.hcl", "a = " + strings.Repeat("!", 50_000), "nesting is deeper"},
		{"m.hcl", "mock \"a\" {\nreply { text = \"" + strings.Repeat("%{for a in [1, 2]}", 50) + "x" + strings.Repeat("%{endfor}", 50) + "\" }\n}", "cannot stand inside another"},
		{"m.json", strings.Repeat("[", 50_000), "nests too deeply"},
	} {
		_, diags := mock.Parse(c.name, []byte(c.src))
		require.Len(t, diags, 1)
		assert.Contains(t, diags[0].String(), c.want)
	}
}

func TestCheck(t *testing.T) {
	block := func(stages ...*ir.Stage) *ir.Block { return &ir.Block{Stages: stages} }
	program := &ir.Program{Plan: &ir.Plan{Body: block(
		&ir.Stage{Kind: stdlib.Loop, Name: "repair", Body: block(
			&ir.Stage{Kind: stdlib.Agent, Name: "code"}, &ir.Stage{Kind: stdlib.Review, Name: "qe"}, &ir.Stage{Kind: stdlib.Check, Name: "tests"},
		)},
		&ir.Stage{Kind: stdlib.Call, Name: "impl", Callee: &ir.Plan{Body: block(&ir.Stage{Kind: stdlib.Agent, Name: "draft"})}},
	)}}
	diags := parse(t, "full.hcl", read(t, "testdata/full.hcl")).Check(program)
	require.Len(t, diags, 1)
	assert.Equal(t, diag.Warning, diags[0].Severity)
	assert.Contains(t, diags[0].Message, `review "qe" will refuse this reply`)

	for pattern, fix := range map[string]string{"impl.draft": "", "cdoe": `did you mean "code"?`, "draft": "impl.draft", "tests": "only model calls"} {
		diags := parse(t, "m.hcl", fmt.Sprintf("mock %q {\nreply {}\n}", pattern)).Check(program)
		if assert.Equal(t, fix != "", diags.Has(diag.Error), pattern) && fix != "" {
			assert.Contains(t, diags[0].Fix, fix)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(read(f, "testdata/full.hcl"), false)
	f.Add(read(f, "testdata/faulty.hcl"), false)
	f.Add(read(f, "testdata/full.json"), true)
	f.Add("mock \"a\" {\nreply {\nverdict = null\ntokens = null\ndelete = [null]\noutput = 1/0\n}\n}", false)
	f.Fuzz(func(t *testing.T, src string, isJSON bool) {
		script, diags := mock.Parse(map[bool]string{false: "m.hcl", true: "m.json"}[isJSON], []byte(src))
		require.NotEqual(t, script == nil, diags == nil)
	})
}
