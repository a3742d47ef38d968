//go:build unix

package main

import (
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/cmd/internal/humanize"
	"dzplan/test/testenv"
)

// hostile tries to leave an attribute, an element, a comment and the terminal.
// Having no slash, it is also a file's name.
const hostile = `"'><img src=x onerror=document.title=1><script>document.title=1<!--` + "\x1b[2J\u202e"

const hostilePlan = `
plan "hostile" { description = TEXT }
fanout "each" {
  over = { (TEXT) = 1 }
  agent "code" {
    description = TEXT
    model       = "opus"
    prompt      = TEXT
    writes      = ["**"]
  }
}
review "qe" { after = [fanout.each] }
pause "go" {
  message = TEXT
  when    = !review.qe.ok
}
`

const hostileMock = `
mock "code" {
  reply {
    fault "failed" { detail = TEXT }
  }
  reply {
    text = "</pre></script></details>${TEXT}"
    write TEXT { content = "</div>${TEXT}\r+forged\n" }
  }
}
mock "qe" {
  reply {
    verdict = { grade = "F", summary = TEXT, findings = [{ severity = "blocker", title = TEXT, file = TEXT }] }
  }
}
`

// hostileRun returns a project whose run "r" has hostile text in all that a plan
// or a model can write, and a function that runs dzplan there.
func hostileRun(t *testing.T, tools ...string) (dir string, dzplan func(args ...string) string) {
	dir, env := testenv.Repo(t), testenv.Sandbox(t, testenv.Tools(t, tools...))
	quoted, err := json.Marshal(hostile)
	require.NoError(t, err)
	fill := strings.NewReplacer("TEXT", string(quoted))
	testenv.WriteFile(t, filepath.Join(dir, "p.plan.hcl"), fill.Replace(hostilePlan))
	testenv.WriteFile(t, filepath.Join(dir, "p.mock.hcl"), fill.Replace(hostileMock))
	dzplan = func(args ...string) string {
		cmd := exec.Command("dzplan", args...)
		cmd.Dir, cmd.Env = dir, env
		out, _ := cmd.CombinedOutput()
		require.Contains(t, []int{0, 75}, cmd.ProcessState.ExitCode(), "%s", out)
		return string(out)
	}
	dzplan("run", "p.plan.hcl", "--mock", "p.mock.hcl", "--run-id", "r")
	return dir, dzplan
}

func TestShowEscapesHostileText(t *testing.T) {
	t.Parallel()
	dir, dzplan := hostileRun(t)
	for _, command := range []string{
		"runs", "runs --json", "show r", "show r --json", "show r --follow", "show r --format html",
		"show r code", "show r code --json", "show r code --follow", "show r qe", "show r go", "show r each",
	} {
		out := dzplan(strings.Fields(command)...)
		assert.Contains(t, out, "onerror", command)
		assert.False(t, strings.ContainsAny(out, "\x1b\u202e\r"), "%s:\n%q", command, out)
	}
	assert.Equal(t, humanize.Scripted+"\n</pre></script></details>"+hostile, dzplan("show", "r", "code", "--part", "reply"), "a pipe gets the very bytes")
	onTerminal(t, dir, "show", "r", "code", "--part", "reply").ends(0, `<!--\x1b[2J\u202e`)
	onTerminal(t, dir, "show", "r", "--part", "diff").ends(0, `<!--\x1b[2J\u202e`)
	onTerminal(t, dir, "show", "r", "--format", "html").ends(2, "add -o r.html")
}

// inspector reports what the browser made of a page.
const inspector = `<script>addEventListener("load", () => {
  const all = [...document.querySelectorAll("*")]
  const found = {
    title: document.title,
    active: all.filter(e => e.matches("script, img, iframe, link, object, form") || e.getAttributeNames().some(n => n.startsWith("on"))).length,
    deadLinks: [...document.querySelectorAll("a[href]")].filter(a => !document.getElementById(a.getAttribute("href").slice(1))).length,
    overflows: document.documentElement.scrollWidth > innerWidth,
    picture: document.querySelector("#diagram svg").getBoundingClientRect().height,
    bars: [...document.querySelectorAll(".track i")].filter(e => e.style.left && e.getBoundingClientRect().width > 0).length,
    added: [...document.querySelectorAll("#changes .add")].map(e => e.textContent),
    texts: Object.fromEntries(["header", "#cost", ".finding", "#changes summary", "#stages"].map(s => [s, document.querySelector(s).textContent])),
  }
  document.body.textContent = JSON.stringify(found)
})</script>`

func TestReportInABrowser(t *testing.T) {
	t.Parallel()
	chromium := testenv.Tool(t, "chromium")
	testenv.Tool(t, "dot")
	_, dzplan := hostileRun(t, "dot")
	page := dzplan("show", "r", "--format", "html")

	// Without its policy, so that escaping alone must hold and the inspector may run.
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none';[^>]*>`)
	require.Regexp(t, policy, page)
	file := filepath.Join(t.TempDir(), "r.html")
	testenv.WriteFile(t, file, policy.ReplaceAllLiteralString(page, inspector))

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--window-size=600,800", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	dom, err := exec.CommandContext(t.Context(), chromium, append(args, "file://"+file)...).Output()
	require.NoError(t, err)
	_, body, _ := strings.Cut(string(dom), "<body>")
	body, _, _ = strings.Cut(body, "</body>")
	var found struct {
		Title                   string
		Active, DeadLinks, Bars int
		Overflows               bool
		Picture                 float64
		Added                   []string
		Texts                   map[string]string
	}
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(body)), &found), "%s", dom)

	shown := strings.NewReplacer("\x1b", `\x1b`, "\u202e", `\u202e`).Replace(hostile)
	assert.Equal(t, "r: paused", found.Title)
	assert.Equal(t, 1, found.Active, "only the inspector")
	assert.Zero(t, found.DeadLinks)
	assert.False(t, found.Overflows)
	assert.Greater(t, found.Picture, 100.0)
	assert.Equal(t, 5, found.Bars, "four stages and a failed call")
	assert.Equal(t, []string{"+</div>" + shown + `\r+forged`}, found.Added)
	assert.Contains(t, found.Texts["#cost"], "anthropic")
	for _, place := range []string{"header", ".finding", "#changes summary", "#stages"} {
		assert.Contains(t, found.Texts[place], shown, place)
	}
	assert.Contains(t, found.Texts["#stages"], "</pre></script></details>"+shown)
}
