package drivers

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"dzplan/internal/schema"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
)

// maxCodexPrompt is in characters.
const maxCodexPrompt = 1 << 20

// codex drives the Codex CLI.
type codex struct{}

func (codex) variables() vendorEnv { return codexEnv }

func (codex) Status(s backend.Setup) backend.Status {
	config := readCodexConfig(s)
	credential, metered := config.credential(s)
	return programStatus(s, config.env, credential, metered)
}

// Check finds a missing login, and a sandbox that cannot start.
func (codex) Check(ctx context.Context, s backend.Setup, access backend.Access) *backend.Fault {
	config := readCodexConfig(s)
	argv, fault := prepareCommand(s, config.env)
	if fault != nil {
		return fault
	}
	if access != backend.Isolated {
		if fault := codexSandboxFault(ctx, argv, config.env, s.Root); fault != nil {
			return fault
		}
	}
	if key := config.Providers[config.Provider].EnvKey; key != "" && config.env.get(key) == "" {
		return faultf(backend.Login, "%s is not set; Codex's provider %q takes its API key from there", key, config.Provider)
	}
	// A gateway may need no credential.
	if credential, _ := config.credential(s); credential != "" || config.BaseURL != "" || config.unparsable {
		return nil
	}
	if _, printed := askCodex(ctx, argv, config.env, s.Root, "login", "status"); strings.Contains(printed, "Not logged in") {
		cli, _ := vendors.CLI("codex")
		return faultf(backend.Login, "Codex is not logged in; %s", cli.Login)
	}
	return nil
}

func (codex) Call(ctx context.Context, req backend.Request) backend.Reply {
	config := readCodexConfig(req.Setup)
	program, fault := prepareCommand(req.Setup, config.env)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	prompt, fault := codexPrompt(req)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	system, fault := systemWithSkills(req, codexOffers(req, "shell"))
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	if fault := checkSystemArgument("Codex", tomlString(config.instructions(req)+system)); fault != nil {
		return backend.Reply{Fault: fault}
	}
	home, err := newCodexHome(ctx, config, req)
	if err != nil {
		return failedReply(err)
	}
	defer home.remove()
	recordLeftovers(ctx, req, home.leftovers())
	if req.MaxTurns > 0 && !home.isMirror() {
		return backend.Reply{Fault: faultf(backend.Rejected,
			"Codex's turns cannot be counted while its login is in a keyring (cli_auth_credentials_store); remove max_turns")}
	}
	before, fault := home.restoreSession(req.Session.From, system)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	writable, removeCreated := codexWritableDirs(req, callEnv(req, config.env))
	defer removeCreated()
	args, err := codexArguments(req, home, system, before.thread, writable)
	if err != nil {
		return failedReply(err)
	}

	events := new(codexStream)
	limited, endTurns := limitCodexTurns(ctx, req.MaxTurns, home.sessions, before)
	reply := runCLI(limited, req, slices.Concat(program, args), home.env(), prompt, events)
	reply.Fault = cmp.Or(endTurns(), reply.Fault)
	after := readCodexRollouts(home.sessions)
	reply = after.amend(reply, before)
	if after.hasTurnSince(before) {
		for _, item := range events.unreported(after.tools.refused) {
			reply.Denials = addDenial(reply.Denials, summarize(item.Command))
			reply.Notices = addDenial(reply.Notices, codexSandboxNotice(item))
		}
	}
	reply.Notices = slices.Concat(reply.Notices, config.notices(req), home.saveLogin())
	for _, denial := range reply.Denials[len(events.denials):] { // those that had no event
		if req.Progress != nil {
			req.Progress("denied: " + denial)
		}
	}

	// Without its sandbox Codex fails every command and edit, and still reports success.
	needsSandbox := req.Access == backend.Write || codexOffers(req, "shell")
	sandboxInDoubt := !events.commandWorked && (events.toolFailed || after.thread != "")
	switch {
	case events.serverFailed && len(req.MCP) > 0:
		cause := reply.Fault.Detail
		reply.Fault = faultf(backend.Rejected, "%s\n%s", mcpLaunchers(home.dir).fault(req.MCP).Detail, cause)
	case reply.Fault == nil && needsSandbox && sandboxInDoubt:
		reply.Fault = codexSandboxFault(ctx, program, config.env, req.Dir)
	}
	if reply.Fault != nil {
		reply.Text = ""
		return reply
	}
	reply.Notices = append(reply.Notices, after.imageNotices(req.Images)...)
	reply.Text = schema.Strict.Read(reply.Text, req.Output)
	return reply
}

func codexPrompt(req backend.Request) (prompt string, fault *backend.Fault) {
	for _, image := range req.Images {
		if _, err := os.Stat(image.Path); err != nil { // Codex would go on without it
			return "", faultf(backend.Rejected, "cannot attach an image: %v", err)
		}
	}
	prompt = req.Prompt
	if !codexOffers(req, "shell") { // its only way to read a file
		prompt, fault = inlineAttachments(req)
	}
	if n := utf8.RuneCountInString(prompt); n > maxCodexPrompt {
		return "", faultf(backend.Rejected,
			"the prompt has %d characters and Codex takes %d; give large texts to the stage by attach",
			n, maxCodexPrompt)
	}
	return prompt, fault
}

// codexArguments returns the arguments of a call, which continues a thread if it is given one.
func codexArguments(req backend.Request, home codexHome, system, thread string, writable []string) ([]string, error) {
	config := home.config
	// Without --cd, a resumed thread works in the directory where it began.
	args := []string{"exec", "--json", "--skip-git-repo-check", "--cd", req.Dir, "--sandbox"}
	if req.Access == backend.Write {
		args = append(args, "workspace-write")
	} else {
		args = append(args, "read-only", "--ignore-rules") // a rule can let a command out of the sandbox
	}
	if !home.isMirror() {
		args = append(args, "--ephemeral")
	}
	for _, dir := range writable {
		args = append(args, "--add-dir", dir)
	}
	if req.Model != "" {
		args = append(args, "--model", req.Model)
	}
	if req.Output != nil {
		file, err := writeSchema(req, schema.Strict)
		if err != nil {
			return nil, err
		}
		args = append(args, "--output-schema", file)
	}

	var settings []string
	if thread != "" && !config.localModel { // or the thread would keep the provider that it began with
		settings = append(settings, "model_provider="+tomlString(config.Provider))
	}
	settings = slices.Concat(settings, config.withoutRetries(req.Setup), home.settings(),
		codexAccess(req), codexServers(req, config, mcpLaunchers(home.dir)), config.trustWorktree(req))
	if req.Effort != "" {
		settings = append(settings, "model_reasoning_effort="+tomlString(req.Effort))
	}
	if system != "" {
		settings = append(settings, "developer_instructions="+tomlString(config.instructions(req)+tagCodexSystem(system)))
	}
	// Codex calls -c deprecated, so it is kept for settings that have no flag.
	// A file would not do for those, since the project's config.toml outranks every other.
	for _, setting := range settings {
		if feature, ok := strings.CutPrefix(setting, "features."); ok && strings.HasSuffix(feature, "=false") {
			args = append(args, "--disable", strings.TrimSuffix(feature, "=false"))
		} else {
			args = append(args, "-c", setting)
		}
	}

	if thread != "" {
		// Not fork, which refers to its parent by a byte offset that redaction would move.
		args = append(args, "resume", thread)
	}
	for _, image := range req.Images {
		args = append(args, "--image="+image.Path)
	}
	return append(args, "-"), nil
}
