package loopplan_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/limits"
	"dzplan/internal/loopplan"
	"dzplan/lang"
	"dzplan/lang/syntax"
)

// document returns a plan with these steps and further keys. A step is written
// as "ID KIND", and then perhaps more of its fields; ' stands for a double quote.
func document(tables string, steps ...string) string {
	objects := make([]string, len(steps))
	for i, step := range steps {
		parts := append(strings.SplitN(step, " ", 3), "'x-none': 0")
		objects[i] = "{'stepId': '" + parts[0] + "', 'kind': '" + parts[1] + "', 'phase': 'P', " + parts[2] + "}"
	}
	if tables != "" {
		tables = ", " + tables
	}
	text := "{'schema': 'loop-plan/1', 'name': 'p', 'description': 'd', 'whenToUse': 'w', 'steps': [" + strings.Join(objects, ", ") + "]" + tables + "}"
	return strings.ReplaceAll(text, "'", `"`)
}

// region returns a plan whose fanout f runs the member m up to the join j.
func region(fanout, join, member string, more ...string) string {
	tables := "'fanouts': [{'stage': 'f', " + fanout + "}], 'joins': [{'stage': 'j', 'forStage': 'f', " + join + "}]"
	return document(tables, append([]string{"f fanout", strings.TrimSpace("m agent " + member), "j join"}, more...)...)
}

const (
	lanes = "'registry': ['a', 'B'], 'maxFanout': 2, 'chain': ['m']"
	all   = "'joinPolicy': 'all-declared'"
)

func gated(row string) string {
	return document("'gates': [{'stepId': 'g', 'kind': 'quality', "+row+"}]", "a agent", "g gate", "z agent")
}

// diags returns each diagnostic's rule and path.
func diags(text string) string {
	_, diags := loopplan.Parse("p.json", []byte(text))
	var found []string
	for _, d := range diags {
		path, _ := loopplan.Split(d.Message)
		found = append(found, d.Rule+" "+path)
	}
	return strings.Join(found, ", ")
}

func parse(t testing.TB, text string) *loopplan.Plan {
	t.Helper()
	plan, diags := loopplan.Parse("p.json", []byte(text))
	require.Empty(t, diags)
	return plan
}

func release(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/release.plan.json")
	require.NoError(t, err)
	return string(text)
}

func TestParseErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"", "PARSE $"},
		{"[]", "PARSE $"},
		{`{"name": "a package"}`, "PARSE $"},
		{document("", "a agent") + "}", "PARSE $"},
		{document("'x-deep': "+strings.Repeat("[", 200)+strings.Repeat("]", 200), "a agent"), "PARSE $"},
		{`{"schema": "loop-plan/2", "name": "", "steps": []}`, "PARSE $.description, PARSE $.whenToUse, PARSE $.schema, PARSE $.name, PARSE $.steps"},
		{document("'name': 'again'", "a agent"), "PARSE $.name"},
		{document("'x-a': {'k': 1, '\\u006b': 2}", "a agent"), "PARSE $.x-a.k"},
		{document("'gate': [], 'a: b': 1", "a agent"), `PARSE $.gate, PARSE $["a:\u0020b"]`},
		{document("'trace': {'emit': true, 'x-a': 1}", "a agent"), "PARSE $.trace.x-a"},
		{document("'trace': null, 'checkpointing': {}", "a agent 'model': null"), "PARSE $.trace, PARSE $.checkpointing.enabled"},
		{document("", "A agent", "b loop", strings.Repeat("c", 65)+" agent"), "PARSE $.steps[0].stepId, PARSE $.steps[1].kind, PARSE $.steps[2].stepId"},
		{document("", "a agent 'retry': {'maxAttempts': 1.5, 'retryableFailureClasses': ['any']}"), "PARSE $.steps[0].retry.maxAttempts, PARSE $.steps[0].retry.retryableFailureClasses[0]"},
		{document("", "a agent 'budget': {'maxAgents': 1e999}, 'deps': [1]"), "PARSE $.steps[0].budget.maxAgents, PARSE $.steps[0].deps[0]"},
		{region("'registry': ['a b'], 'maxFanout': '1'", all, ""), "PARSE $.fanouts[0].registry[0], PARSE $.fanouts[0].maxFanout"},
		{document("", "a agent", "a agent 'deps': ['ghost']"), "PARSE $.steps[1].stepId"},
		{document("", "a-b agent", "a_b_d44362d6 agent"), "IDENT-1 $.steps[1].stepId"},
		{document("", "a-b agent", "a_b agent", "a.b agent"), ""},
	} {
		assert.Equal(t, c[1], diags(c[0]), c[0])
	}
}

func TestInvariants(t *testing.T) {
	const cache = "'keyedOn': 'workflowVersion+stageVersion+normalizedInput+model+promptHash+toolSchemaHash+parameters+artifactHashes'"
	for _, c := range [][2]string{
		{document("", "a agent 'deps': ['ghost', 'terminal:x']"), "INV-1 $.steps[0].deps[0]"},
		{document("", "a agent 'deps': ['a']"), "INV-1 $.steps[0].deps[0]"},
		{document("", "a agent 'deps': ['b']", "b agent 'deps': ['a']"), "ORDER-1 $.steps[0].deps[0], INV-1 $.steps[1].deps[0]"},
		{region(lanes, all, "", "z agent 'deps': ['m', 'f', 'j']"), "ORDER-1 $.steps[3].deps[0]"},
		{region(lanes, all, "'deps': ['z']", "z agent"), "ORDER-1 $.steps[1].deps[0]"},
		{document("'gates': [{'stepId': 'a', 'kind': 'k'}, {'stepId': 'terminal:x', 'kind': 'k'}]", "a agent"), "XREF-1 $.gates[0].stepId, XREF-1 $.gates[1].stepId"},
		{region("'registry': ['a'], 'maxFanout': 1, 'chain': ['g']", all, "", "g gate"), "XREF-1 $.fanouts[0].chain[0]"},
		{document("", "j join"), "UNCONSUMED-1 $.steps[0]"},
		{document("", "a pause 'prompt': ''", "b agent 'pauseState': 's', 'concurrency': 'barrier'"), "KIND-1 $.steps[0].prompt, KIND-1 $.steps[1].pauseState, KIND-1 $.steps[1].concurrency"},
		{gated("'maxRedos': 0}, {'stepId': 'g', 'kind': 'k'"), "DUP-1 $.gates[1].stepId"},
		{region(lanes, all+"}, {'stage': 'j', 'forStage': 'f', "+all, ""), "DUP-1 $.joins[1].stage, DUP-1 $.joins[1].forStage"},
		{region("'registry': ['a'], 'maxFanout': 1", all, ""), "MEMBER-2 $.fanouts[0]"},
		{region("'registry': ['a'], 'maxFanout': 1, 'chain': ['m', 'm']", all, ""), "MEMBER-2 $.fanouts[0].chain, MEMBER-2 $.fanouts[0].chain[1]"},
		{region("'registry': [], 'maxFanout': 0.5, 'chain': ['m']", all, ""), "INV-2 $.fanouts[0].registry, INV-2 $.fanouts[0].maxFanout"},
		{document("", "f fanout"), "INV-2 $.steps[0], INV-3 $.steps[0]"},
		{region(lanes+", 'overflow': 'truncate', 'truncateReason': ' '", all, ""), "INV-2b $.fanouts[0].overflow"},
		{region(lanes, "'joinPolicy': 'most'", ""), "INV-3 $.joins[0].joinPolicy"},
		{region(lanes, "'joinPolicy': 'quorum:01'", ""), "INV-3 $.joins[0].joinPolicy"},
		{region(lanes, "'joinPolicy': 'quorum:3'", ""), "INV-3 $.joins[0].joinPolicy"},
		{region(lanes, "'joinPolicy': 'quorum:2'", ""), ""},
		{document("", "a agent 'retry': {'maxAttempts': 2}"), "INV-4 $.steps[0].retry.maxAttempts"},
		{document("'pauses': [{'state': 's', 'resumeArg': ''}]", "a pause"), "INV-5 $.pauses[0].state, INV-5 $.pauses[0].resumeArg"},
		{document("", "a agent 'cacheable': true", "b agent 'cacheable': true, 'idempotent': true"), "INV-6 $.steps[0].cacheable"},
		{document("", "a agent 'cache': {'enabled': true, "+cache+"}", "b agent 'cache': {'enabled': false, "+cache+"}"), "ENACT-CACHE $.steps[0].cache.enabled"},
		{document("", "a agent 'retry': {'maxAttempts': 1, 'jitter': 'none'}"), "ENACT-RETRY-TIMING $.steps[0].retry.jitter"},
		{document("'subsystems': {'checkpoints': true, 'usageAdaptive': true, 'codexDispatch': false}", "a agent"), "ENACT-SUBSYS $.subsystems.usageAdaptive"},
		{document("", "a agent 'dispatch': 'codex-exec'", "b agent 'dispatch': 'inline'"), "ENACT-DISPATCH $.steps[0].dispatch"},
		{document("'checkpointing': {'enabled': true, 'schemaVersion': '1'}", "a agent 'checkpoint': false"), "ENACT-CKPT-OPT $.steps[0].checkpoint, ENACT-CKPT-OPT $.checkpointing.schemaVersion"},
		{region(lanes+", 'reasonRequired': true", all, ""), "ENACT-FANOUT $.fanouts[0].reasonRequired"},
		{region(lanes, all+", 'onInvalid': 'skip', 'branchSchema': {}", ""), "ENACT-JOIN $.joins[0].onInvalid, ENACT-JOIN $.joins[0].branchSchema"},
		{gated("'failRoute': 'terminal:no', 'maxRedos': 1"), "GATE-1 $.gates[0].maxRedos"},
		{gated("'failRoute': 'a', 'maxRedos': 1.5"), "GATE-1 $.gates[0].maxRedos"},
		{gated("'failRoute': 'a', 'maxRedos': -1"), "GATE-1 $.gates[0].maxRedos"},
		{gated("'failRoute': 'z'"), "GATE-1 $.gates[0].failRoute"},
		{region(lanes, all+"}], 'gates': [{'stepId': 'g', 'kind': 'k', 'failRoute': 'm'", "", "g gate"), "GATE-1 $.gates[0].failRoute"},
		{document("", "a agent 'deliverable': 'file'"), "DELIV-1 $.steps[0].deliverable"},
		{region(lanes, all, "'artifacts': {'writes': ['x']}, 'deliverable': 'file'"), "MEMBER-1 $.steps[1].artifacts.writes, MEMBER-1 $.steps[1].deliverable"},
		{region(lanes, all, "'deps': ['m']"), "INV-1 $.steps[1].deps[0], MEMBER-1 $.steps[1].deps[0]"},
	} {
		assert.Equal(t, c[1], diags(c[0]), c[0])
	}
}

func TestPositionsIgnoreHowTheFileWasSaved(t *testing.T) {
	const text = "{\"steps\": [],\n \"x-é\": 1, \"nmae\": 2}"
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		_, diags := lang.Parse(syntax.Source{Name: "p.json", Text: []byte(saved)})
		last := diags[len(diags)-1]
		assert.Equal(t, "p.json:2:12: error: $.nmae: unknown key [PARSE]", last.String())
		assert.Equal(t, `did you mean "name"?`, last.Fix)
	}
	_, diags := loopplan.Parse("p.json", []byte("{\n \"a\": [1,]}"))
	assert.Equal(t, "p.json:2:10", diags[0].Range.String())
}

// The expected digests were computed by Node.js, with JSON.stringify.
func TestDigest(t *testing.T) {
	const want = "faaab6610795865b27ad3dbb71e84664dcfc13b2e2f1846a22e78f787c4c9eee"
	text := release(t)
	edited := func(from, to string) string {
		require.Contains(t, text, from)
		return parse(t, strings.Replace(text, from, to, 1)).Digest()
	}
	assert.Equal(t, want, parse(t, text).Digest())
	assert.Equal(t, want, parse(t, parse(t, text).Document()).Digest())
	assert.Equal(t, want, edited("One lane", "A lane"))
	assert.Equal(t, want, edited(`"model": "o9"`, `"model": "o9", "retry": {"maxAttempts": 1.0}`))
	assert.NotEqual(t, want, edited(`"x-role": "qe"`, `"x-role": "qe", "retry": {"maxAttempts": 1}`), "only an agent's retry is filled in")

	odd := `{"schema":"loop-plan/1","name":"p","description":"d","whenToUse":"w","steps":[{"stepId":"a","kind":"gate","phase":"P"}],
		"x-odd":{"4294967295":0,"4294967294":0,"01":0,"-1":0,"b":[1e-7,0.000001,123456789012345678901,1E400,-1e-400,5e-324,100e-2],
		"a":"\u0041\/\u007f\u001f\b\udc00\ud83d\ude00\ufffd"}}`
	assert.Equal(t, "9bddccd7697311a457a4a54714f998f1507a2aa5deb15c5ff032de3f20573509", parse(t, odd).Digest())
}

func TestTooManySteps(t *testing.T) {
	steps := strings.Repeat(`{"stepId": "s", "kind": "agent", "phase": "P"},`, limits.Stages+1)
	_, diags := loopplan.Parse("p.json", []byte(`{"schema": "loop-plan/1", "name": "n", "description": "d", "whenToUse": "w", "steps": [`+strings.TrimSuffix(steps, ",")+`]}`))
	require.NotEmpty(t, diags)
	assert.Contains(t, diags[0].Message, "limit of 50,000 steps")
}
