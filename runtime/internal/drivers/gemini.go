package drivers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/schema"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
)

// maxGeminiPrompt is where the CLI truncates its input, with only a warning.
const maxGeminiPrompt = 8 << 20

// gemini drives the Gemini CLI.
type gemini struct{}

func (gemini) variables() vendorEnv { return geminiEnv }

func (gemini) Status(s backend.Setup) backend.Status {
	user := readGeminiUser(s, s.Root)
	credential, metered := user.credential(s)
	// A reviewer does not load the project's settings, so it may sign in another way.
	if other, otherMetered := readGeminiUser(s, "").credential(s); !metered && otherMetered && other != "" {
		credential = other
		metered = true
	}
	return programStatus(s, user.env, credential, metered)
}

// Check finds broken settings, a missing sandbox program and a missing login. It starts nothing.
func (gemini) Check(_ context.Context, s backend.Setup, access backend.Access) *backend.Fault {
	user := readGeminiUser(s, geminiProject(backend.Request{Dir: s.Root, Access: access}))
	argv, fault := prepareCommand(s, user.env)
	switch {
	case fault != nil:
		return fault
	case user.err != nil:
		return faultf(backend.Rejected, "%v", user.err)
	}
	if fault := user.missingSandbox(); fault != nil {
		return fault
	}
	isWrapper := !strings.Contains(resolveLinks(argv[0]), "gemini-cli") // which may supply a credential
	if !isWrapper && user.lacksLogin(s.Root) {
		cli, _ := vendors.CLI("gemini")
		return faultf(backend.Login, "Gemini CLI is not logged in; %s", cli.Login)
	}
	return nil
}

// geminiProject returns the directory whose settings a call loads, or "" for a reviewer.
func geminiProject(req backend.Request) string {
	if isReview(req) {
		return ""
	}
	return req.Dir
}

func (gemini) Call(ctx context.Context, req backend.Request) backend.Reply {
	user := readGeminiUser(req.Setup, geminiProject(req))
	argv, fault := prepareCommand(req.Setup, user.env)
	prompt := escapeSlashCommand(schema.Plain.Ask(req.Prompt, req.Output))
	prompt = escapeMentions(prompt, append([]string{req.Dir, req.Files}, req.Skills...)...)
	switch {
	case fault != nil:
	case user.err != nil:
		fault = faultf(backend.Rejected, "%v", user.err)
	case len(prompt) > maxGeminiPrompt:
		fault = faultf(backend.Rejected,
			"the prompt has %d bytes and Gemini CLI takes %d; give large texts to the stage by attach",
			len(prompt), maxGeminiPrompt)
	default:
		fault = user.cannotHonour(req)
	}
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	system, fault := systemWithSkills(req, geminiCanRead(req))
	if fault != nil {
		return backend.Reply{Fault: fault}
	}

	// Not in Scratch, which is kept: this holds the user's settings and a transcript.
	home, err := makeTempDir(req.Environ, "dzplan-gemini-")
	if err != nil {
		return failedReply(err)
	}
	defer os.RemoveAll(home)
	mirror := &mirrorLogins{user.dir(), filepath.Join(home, ".gemini"), geminiLogins}
	recordLeftovers(ctx, req, Leftovers{Dirs: []string{home}, Mirror: mirror, GeminiHome: home})
	if err := user.buildHome(home, system, req); err != nil {
		return failedReply(err)
	}
	session, fault := prepareGeminiSession(home, req)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	if session != "" {
		argv = append(argv, "--session-file", session)
	}
	// With Google's own service, recording would also switch off quota checks and
	// an administrator's controls. A sandbox could not write the file.
	events := new(geminiStream)
	if (user.auth == geminiKeyAuth || user.auth == geminiVertexAuth) && user.sandbox() == "" {
		events.recording = filepath.Join(home, "responses.jsonl")
		argv = append(argv, "--record-responses", events.recording)
	}
	args, e := user.arguments(home, req)

	reply := runGemini(ctx, req, append(argv, args...), e, prompt, events, mcpLaunchers(home))
	reply.Notices = slices.Concat(reply.Notices, user.notices(req), saveLogins(mirror.UserDir, mirror.Dir, mirror.Names...))
	if err := saveGeminiSession(home, req.Session); err != nil {
		reply.Notices = append(reply.Notices, "Gemini CLI's conversation was not saved: "+err.Error())
	}
	reply.Text = schema.Plain.Read(reply.Text, req.Output)
	return reply
}

// arguments returns the arguments and the environment that confine a call to its stage's access.
func (u geminiUser) arguments(home string, req backend.Request) ([]string, env) {
	policy := filepath.Join(home, geminiPolicyFile)
	e := slices.Concat(u.env, env{geminiEnv.configDir + "=" + home, "NO_COLOR=1"}, u.sandboxMounts(policy, req.Files))
	args := []string{"--output-format", "stream-json", "--policy", policy}
	for _, path := range u.policies() { // which the flag would replace
		args = append(args, "--policy", path)
	}
	if req.Model != "" {
		args = append(args, "--model", req.Model)
	}
	if req.Files != "" {
		args = append(args, "--include-directories", req.Files)
	}
	for _, dir := range req.Skills {
		args = append(args, "--include-directories", dir)
	}
	for _, name := range u.allowedServers(req) {
		args = append(args, "--allowed-mcp-server-names", name)
	}
	if !isReview(req) && inWorktree(req) && u.trusts(req.Root) {
		e = append(e, "GEMINI_CLI_TRUST_WORKSPACE=true")
	}
	switch req.Access {
	case backend.Write:
		args = append(args, "--skip-trust", "--approval-mode", "yolo")
	case backend.ReadOnly:
		args = append(args, "--skip-trust", "--approval-mode", "default")
	case backend.Review, backend.Isolated:
		// In a directory that it distrusts, it loads no settings, hooks, servers or GEMINI.md.
		e = append(e, "GEMINI_CLI_TRUST_WORKSPACE=false")
		args = append(args, "--approval-mode", "default", "--extensions", "none")
	}
	return args, e
}

// cannotHonour returns the fault of a request that the user's or the project's settings would defeat.
func (u geminiUser) cannotHonour(req backend.Request) *backend.Fault {
	_, limitsTurns := u.overriding.at("model")["maxSessionTurns"]
	switch {
	case req.MaxTurns > 0 && limitsTurns:
		return faultf(backend.Rejected,
			"model.maxSessionTurns in the project's or the system's Gemini settings outranks max_turns; remove one of them")
	case len(req.MCP) > 0 && isReview(req):
		return faultf(backend.Rejected,
			"Gemini CLI starts MCP servers only where it also loads the repository's GEMINI.md, which a reviewer must not see; "+
				"remove mcp from the review, or give it another model")
	case len(req.MCP) > 0 && u.env.get("GEMINI_RESTRICTED_MODE") == "true":
		return faultf(backend.Rejected, "with GEMINI_RESTRICTED_MODE, Gemini CLI starts no MCP server; unset it, or remove mcp")
	case u.sandbox() == "":
		return nil
	case req.System != "" || len(req.MCP)+len(req.Skills)+len(req.Images) > 0:
		return faultf(backend.Rejected,
			"system, mcp, skills and images cannot be passed into Gemini CLI's own sandbox; "+
				`remove them from the stage, or set env = { GEMINI_SANDBOX = "false" } in the backend block`)
	case req.Session.From != "":
		return faultf(backend.SessionLost, "a conversation cannot be passed into Gemini CLI's own sandbox")
	}
	return nil
}

// geminiTools returns the tools that a stage may use, or all = true.
func geminiTools(req backend.Request) (tools []string, all bool) {
	tools = slices.Clone(req.Tools)
	switch {
	case tools != nil, req.Access == backend.Isolated:
	case req.Access == backend.Write:
		return nil, true
	default:
		tools = []string{"read_file", "read_many_files", "list_directory", "glob", "grep_search"}
	}
	tools = append(tools, req.ExtraTools...)
	if req.Files != "" {
		tools = append(tools, "read_file")
	}
	if req.Access != backend.Write {
		tools = slices.DeleteFunc(tools, func(tool string) bool {
			return slices.Contains([]string{"write_file", "replace", "enter_plan_mode", "exit_plan_mode", "*"}, tool)
		})
	}
	return tools, false
}

func geminiCanRead(req backend.Request) bool {
	tools, all := geminiTools(req)
	return all || slices.Contains(tools, "read_file")
}

// geminiPolicy denies every tool but the stage's. No approval mode would do:
// by entering and leaving plan mode, the model can approve its own edits.
func geminiPolicy(req backend.Request, servers []string) string {
	tools, all := geminiTools(req)
	if all {
		return geminiRule("deny", 999, "enter_plan_mode", "exit_plan_mode", "ask_user")
	}
	var policy strings.Builder
	policy.WriteString(geminiRule("deny", 998, "*") + geminiRule("allow", 999, tools...))
	for _, name := range servers {
		fmt.Fprintf(&policy, "[[rule]]\nmcpName = %s\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n\n", tomlString(name))
	}
	return policy.String()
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
			return fsutil.TargetExists(path)
		}
		isIn := func(dir string) bool { return dir != "" && fsutil.TargetExists(filepath.Join(dir, path)) }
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
