package drivers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers/schema"
)

// maxGeminiPrompt is where the CLI truncates its input, with only a warning.
const maxGeminiPrompt = 8 << 20

// gemini drives the Gemini CLI.
type gemini struct{}

func (gemini) variables() vendorEnv { return geminiEnv }

func (gemini) Status(s backend.Setup) backend.Status {
	user := readGeminiUser(s)
	credential, metered := user.credential(s)
	return programStatus(s, user.env, credential, metered)
}

func (gemini) Call(ctx context.Context, req backend.Request) backend.Reply {
	user := readGeminiUser(req.Setup)
	argv, fault := prepareCommand(req.Setup, user.env)
	prompt := escapeMentions(escapeSlashCommand(schema.Plain.Ask(req.Prompt, req.Output)), req.Dir, req.Files)
	switch {
	case fault != nil:
	case user.err != nil:
		fault = faultf(backend.Rejected, "%v", user.err)
	case len(prompt) > maxGeminiPrompt:
		fault = faultf(backend.Rejected,
			"the prompt has %d bytes and Gemini CLI takes %d; give large texts to the stage by attach",
			len(prompt), maxGeminiPrompt)
	}
	if fault != nil {
		return backend.Reply{Fault: fault}
	}

	// Not in Scratch, which is kept: this holds the user's settings and a transcript.
	home, err := os.MkdirTemp("", "dzplan-gemini-")
	if err != nil {
		return failedReply(err)
	}
	defer os.RemoveAll(home)
	policy := filepath.Join(home, "policy.toml")
	if err := os.WriteFile(policy, []byte(geminiPolicy(req)), 0o600); err != nil {
		return failedReply(err)
	}
	if err := user.buildHome(home, policy, req); err != nil {
		return failedReply(err)
	}

	e := append(user.env, geminiEnv.configDir+"="+home, "NO_COLOR=1")
	argv = append(argv, "--output-format", "stream-json", "--policy", policy)
	for _, path := range user.policies() { // which the flag would replace
		argv = append(argv, "--policy", path)
	}
	// With Google's own service, recording would also switch off quota checks and
	// an administrator's controls.
	events := new(geminiStream)
	if user.auth == geminiKeyAuth || user.auth == geminiVertexAuth {
		events.recording = filepath.Join(home, "responses.jsonl")
		argv = append(argv, "--record-responses", events.recording)
	}
	if req.Model != "" {
		argv = append(argv, "--model", req.Model)
	}
	if req.Files != "" {
		argv = append(argv, "--include-directories", req.Files)
	}
	if !isReview(req) && inWorktree(req) && user.trusts(req.Root) {
		e = append(e, "GEMINI_CLI_TRUST_WORKSPACE=true")
	}
	switch req.Access {
	case backend.Write:
		argv = append(argv, "--skip-trust", "--approval-mode", "yolo")
	case backend.ReadOnly:
		argv = append(argv, "--skip-trust", "--approval-mode", "default")
	case backend.Review, backend.Isolated:
		// In a directory that it distrusts, it loads no settings, hooks, servers or GEMINI.md.
		e = append(e, "GEMINI_CLI_TRUST_WORKSPACE=false")
		argv = append(argv, "--approval-mode", "default", "--extensions", "none")
	}
	reply := runCLI(ctx, req, argv, e, prompt, events)
	reply.Text = schema.Plain.Read(reply.Text, req.Output)
	return reply
}

// geminiPolicy denies every tool but the stage's. No approval mode would do:
// by entering and leaving plan mode, the model can approve its own edits.
func geminiPolicy(req backend.Request) string {
	tools := slices.Clone(req.Tools)
	switch {
	case tools != nil, req.Access == backend.Isolated:
	case req.Access == backend.Write:
		return geminiRule("deny", 999, "enter_plan_mode", "exit_plan_mode", "ask_user")
	default:
		tools = []string{"read_file", "read_many_files", "list_directory", "glob", "grep_search"}
	}
	if req.Files != "" {
		tools = append(tools, "read_file")
	}
	if req.Access != backend.Write {
		tools = slices.DeleteFunc(tools, func(tool string) bool {
			return slices.Contains([]string{"write_file", "replace", "enter_plan_mode", "exit_plan_mode", "*"}, tool)
		})
	}
	return geminiRule("deny", 998, "*") + geminiRule("allow", 999, tools...)
}

func geminiRule(decision string, priority int, tools ...string) string {
	var rules strings.Builder
	for _, tool := range tools {
		fmt.Fprintf(&rules, "[[rule]]\ntoolName = %s\ndecision = %q\npriority = %d\n\n",
			tomlString(tool), decision, priority)
	}
	return rules.String()
}

var (
	// mention is the CLI's own pattern, except for the look-around that Go lacks.
	mention = lazyRegexp("@(?:\"[^\"\\n\\r]*\"|(?:\\\\.|[^ \\t\\n\\r,;!?()\\[\\]{}\"'`])+)")

	// From a mention of this kind, the CLI tries to extract some other path.
	irregularMention = lazyRegexp(`["\\\x00]|\.\.\.|Error:|://|[^/]{256}`)
)

// escapeMentions puts a backslash before each @path that would make the CLI
// inline a file from one of the directories. It has no switch for that, and the
// model sees the backslash, so every other @ is left alone. If a.go exists:
//
//	@a.go:12 @Override  becomes  \@a.go:12 @Override
func escapeMentions(prompt string, dirs ...string) string {
	isFile := func(path string) bool {
		if filepath.IsAbs(path) {
			return exists(path)
		}
		isIn := func(dir string) bool { return dir != "" && exists(filepath.Join(dir, path)) }
		return path != "" && slices.ContainsFunc(dirs, isIn)
	}
	wouldInline := func(path string) bool {
		if len(path) > 1024 || irregularMention().MatchString(path) {
			return true
		}
		if isFile(path) || isFile(strings.TrimSuffix(path, ".")) {
			return true
		}
		for i := range len(path) {
			if (path[i] == ':' || path[i] == '#') && isFile(path[:i]) { // as in main.go:12 and main.go#L12
				return true
			}
		}
		return false
	}

	var out strings.Builder
	for {
		at := mention().FindStringIndex(prompt)
		if at == nil {
			return out.String() + prompt
		}
		out.WriteString(prompt[:at[0]])
		next := at[0] + 1 // once this @ is escaped, a later one within the match begins a mention
		switch {
		case strings.HasSuffix(out.String(), `\`):
		case wouldInline(prompt[next:at[1]]):
			out.WriteByte('\\')
		default:
			next = at[1]
		}
		out.WriteString(prompt[at[0]:next])
		prompt = prompt[next:]
	}
}
