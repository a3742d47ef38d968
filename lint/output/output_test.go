package output_test

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang/diag"
	"dzplan/lint/output"
	"dzplan/test/testenv"
)

func write(t *testing.T, opts output.Options, source string, diags ...diag.Diagnostic) string {
	opts.ReadFile = func(name string) ([]byte, error) {
		if name == "gone.hcl" {
			return nil, os.ErrNotExist
		}
		return []byte(source), nil
	}
	var out strings.Builder
	require.NoError(t, output.Write(&out, diags, opts))
	return out.String()
}

func span(line, from, to int) diag.Range {
	return diag.Range{File: "a.hcl", Start: diag.Pos{Line: line, Column: from}, End: diag.Pos{Line: line, Column: to}}
}

func TestText(t *testing.T) {
	long := strings.Repeat("x ", 200)
	source := "\uFEFFfirst = here\r\n" +
		"\t日本e\u0301 = here\r\n" +
		"\x1b[2J here\n" +
		long + "here " + long + "\n" +
		"\n\n\n\n\nblock {\n}"
	block := span(10, 1, 2)
	block.End.Line = 11
	got := write(t, output.Options{Format: output.Text}, source,
		diag.Errorf("schema", span(1, 9, 13), "after a byte order mark").WithRelated(block, "over two lines").WithFix("one\ntwo"),
		diag.Errorf("schema", span(2, 8, 12), "after a tab, wide characters and an accent"),
		diag.Errorf("schema", span(3, 6, 10), "after \x1b[2J"),
		diag.Errorf("schema", span(4, 401, 405), "far along"),
		diag.Errorf("schema", span(4, 1, 900), "too long to underline"),
		diag.Errorf("syntax", span(11, 2, 2), "at the end"),
		diag.Errorf("syntax", span(99, 1, 2), "past the end"),
		diag.Errorf("syntax", diag.Range{File: "gone.hcl"}, "in no line").WithRelated(diag.Range{}, "nor file"),
	)
	testenv.Golden(t, "testdata/text.golden", got)
}

func TestColour(t *testing.T) {
	got := write(t, output.Options{Format: output.Text, Colour: true}, "here", diag.Errorf("schema", span(1, 1, 5), "bad"))
	assert.Contains(t, got, "\x1b[1;31m^^^^\x1b[0m")
}

func TestTruncatedCredentialIsRedacted(t *testing.T) {
	token := "ghp_" + "Zx81kQ0vB7mN3pL5sT9wY2cD4fG6hJ8aE1rU"
	got := write(t, output.Options{Format: output.Text}, "x = "+token, diag.Errorf("schema", span(1, 1, 2), "%s... is odd", token[:20]))
	assert.Contains(t, got, "error: ***... is odd")
	assert.NotContains(t, got, "Zx81")
}

func TestGitHubEscapes(t *testing.T) {
	at := span(1, 2, 3)
	at.File = "a,b:c.hcl"
	got := write(t, output.Options{Format: output.GitHub}, "", diag.Errorf("schema", at, "100%%\n::stop-commands::x"))
	assert.Equal(t, "::error file=a%2Cb%3Ac.hcl,line=1,endLine=1,col=2,endColumn=3,title=dzplan schema::100%25%0A::stop-commands::x\n", got)
}

func TestSARIF(t *testing.T) {
	d := diag.Errorf("cycle", span(1, 3, 7), "see [this](1)").WithRelated(diag.Range{File: "gone.hcl"}, "and there").WithFix("fix it")
	var log struct {
		Runs []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal([]byte(write(t, output.Options{Format: output.SARIF}, "e\u0301 here", d)), &log))
	assert.Equal(t, "cycle", log.Runs[0].Tool.Driver.Rules[4].ID)
	assert.JSONEq(t, `{
		"ruleId": "cycle", "ruleIndex": 4, "level": "error",
		"message": {"text": "see [this\\](1)\nfix: fix it"},
		"locations": [{"physicalLocation": {
			"artifactLocation": {"uri": "a.hcl", "uriBaseId": "%SRCROOT%"},
			"region": {"startLine": 1, "startColumn": 4, "endLine": 1, "endColumn": 8}}}],
		"relatedLocations": [{"id": 1, "message": {"text": "and there"}, "physicalLocation": {
			"artifactLocation": {"uri": "gone.hcl", "uriBaseId": "%SRCROOT%"},
			"region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}}}]
	}`, string(log.Runs[0].Results[0]))
}

// The schema requires version and runs of a log, a tool with a named driver of a
// run, and an id of a rule. Code scanning also wants results, even if there are none.
func TestSARIFOfACleanRunHasWhatIsRequired(t *testing.T) {
	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct {
					Name  string
					Rules []struct{ ID string }
				}
			}
			Results json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal([]byte(write(t, output.Options{Format: output.SARIF}, "")), &log))
	assert.Equal(t, "2.1.0", log.Version)
	require.Len(t, log.Runs, 1)
	assert.JSONEq(t, "[]", string(log.Runs[0].Results))
	driver := log.Runs[0].Tool.Driver
	assert.Equal(t, "dzplan", driver.Name)
	require.NotEmpty(t, driver.Rules)
	for _, rule := range driver.Rules {
		assert.NotEmpty(t, rule.ID)
	}
}

func TestSARIFDeclaresEveryRuleThatItUses(t *testing.T) {
	var text strings.Builder
	diags := diag.List{{Rule: "PARSE", Severity: diag.Error, Message: "a"}, {Rule: "PARSE", Severity: diag.Error, Message: "b"}}
	require.NoError(t, output.Write(&text, diags, output.Options{Format: output.SARIF}))
	assert.Equal(t, 1, strings.Count(text.String(), `"id": "PARSE"`))
	assert.NotContains(t, text.String(), `"ruleIndex": -1`)
}

func TestALongLineIsSplitOnceForAllItsErrors(t *testing.T) {
	const errors = 200
	line := strings.Repeat("x,", 50_000)
	diags := slices.Repeat(diag.List{diag.Errorf("syntax", span(1, len(line)-1, len(line)), "bad")}, errors)
	for _, format := range []output.Format{output.Text, output.SARIF} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		write(t, output.Options{Format: format}, line, diags...)
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(errors*len(line)*2), format)
	}
}
