package render_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/render"
	"dzplan/runtime/run"
	"dzplan/stdlib"
	"dzplan/test/testenv"
)

func compile(t *testing.T, name string) *ir.Program {
	t.Helper()
	program, diags := compiler.Compile("testdata/"+name+".plan.hcl", compiler.Options{})
	require.Empty(t, diags)
	return program
}

func draw(t *testing.T, name string, options render.Options) string {
	t.Helper()
	var picture bytes.Buffer
	require.NoError(t, render.Write(t.Context(), &picture, compile(t, name), options))
	return picture.String()
}

func TestFormatsThatNeedNothingInstalled(t *testing.T) {
	t.Setenv("PATH", "")
	for _, name := range []string{"release", "hostile"} {
		for _, format := range []render.Format{render.Text, render.Mermaid, render.DOT} {
			picture := draw(t, name, render.Options{Format: format})
			testenv.Golden(t, "testdata/"+name+"."+string(format)+".golden", picture)
			assert.False(t, strings.ContainsAny(picture, "\x1b\u202e"))
		}
	}
	err := render.Write(t.Context(), io.Discard, compile(t, "release"), render.Options{Format: render.SVG})
	assert.ErrorContains(t, err, "apt install graphviz")
}

func TestARunIsColouredByItsLastRoundAndWorstItem(t *testing.T) {
	item := func(key ir.Address, rounds ...run.State) *run.Stage {
		loop := &run.Stage{Address: "modules[" + key + "].copy.repair", Kind: stdlib.Loop}
		for _, state := range rounds {
			code := &run.Stage{Address: loop.Address + "[1].code", Kind: stdlib.Agent, State: state}
			loop.Stages = append(loop.Stages, &run.Stage{Address: loop.Address + "[1]", Kind: run.Round, Stages: []*run.Stage{code}})
		}
		return loop
	}
	view := &run.View{ID: "r1", Status: run.Running, Stages: []*run.Stage{
		{Address: "survey", Kind: stdlib.Agent, State: run.StageOK},
		item("0", run.StageFailed, run.StageOK), item("1", run.StageRunning),
	}}
	picture := draw(t, "release", render.Options{Format: render.Text, Run: view})
	assert.Regexp(t, `agent survey +\[ok\]`, picture)
	assert.Regexp(t, `agent code +\[running\]`, picture)
	assert.Regexp(t, `exec ship +\[not reached\]`, picture)
}

func TestGraphvizDrawsHostileTextAsText(t *testing.T) {
	testenv.Tool(t, "dot")
	var text strings.Builder
	decoder := xml.NewDecoder(strings.NewReader(draw(t, "hostile", render.Options{Format: render.SVG})))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			assert.Contains(t, []string{"svg", "g", "a", "title", "text", "path", "polygon", "polyline"}, token.Name.Local)
			for _, attr := range token.Attr {
				assert.NotEqual(t, "href", attr.Name.Local)
			}
		}
	}
	for _, want := range []string{"<script>alert(1)</script>", "echo \\N \\G &lt; #35; `a` **b** \\", `odd:a]b"c|d`, `a"b<i>&`, "é日本語"} {
		assert.Contains(t, text.String(), want)
	}
	assert.Contains(t, text.String(), `$ tell "] --> y["<img src=y>`)

	page := draw(t, "hostile", render.Options{Format: render.HTML})
	assert.Contains(t, page, "<svg")
	assert.Regexp(t, `<tr><td>end<td>notify<td>\$ tell .*; on paused, failed<td><td>testdata/hostile.plan.hcl:`, page)
	assert.NotContains(t, page, "<script")
	assert.NotContains(t, page, "<img")

	_, err := png.Decode(strings.NewReader(draw(t, "release", render.Options{Format: render.PNG})))
	assert.NoError(t, err)
}

func TestMermaidParsesWhatWasMeant(t *testing.T) {
	modules := os.Getenv("DZPLAN_NODE_MODULES")
	if modules == "" {
		testenv.Missing(t, "DZPLAN_NODE_MODULES does not name a node_modules with mermaid and jsdom")
	}
	parse := func(diagram string) (string, error) {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "node"), "testdata/parse-mermaid.cjs")
		cmd.Env, cmd.Stdin = []string{"NODE_PATH=" + modules}, strings.NewReader(diagram)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	found, err := parse(draw(t, "hostile", render.Options{Format: render.Mermaid}))
	require.NoError(t, err, found)
	assert.JSONEq(t, `{"nodes": ["key0", "legend", "n0", "s0", "s1", "s2", "s3", "s4"], "edges": 2, "groups": 2}`, found)

	found, err = parse(draw(t, "release", render.Options{Format: render.Mermaid}))
	assert.NoError(t, err, found)

	_, err = parse("flowchart TD\n  a[\"unclosed --> b")
	assert.Error(t, err, "the parser must be able to refuse")
}
