package drivers

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers/schema"
	"dzplan/runtime/internal/proc"
)

// acpAgent drives any agent that speaks the Agent Client Protocol.
type acpAgent struct{}

// acpEnv returns the variables of the built-in CLI of the backend's family, since
// the protocol does not say whose agent it is.
func acpEnv(s backend.Setup) vendorEnv {
	for _, b := range vendors.Backends() {
		if driver, ok := Builtin()[b.Protocol].(cliDriver); ok && b.Family == s.Backend.Family {
			v := driver.variables()
			v.tokens = v.key + " " + v.tokens
			v.key = "" // key_env passes under its own name
			return v
		}
	}
	return vendorEnv{}
}

// vendorKeys returns the variables that hold any vendor's API key.
func vendorKeys() []string {
	var names []string
	for _, b := range vendors.Backends() {
		if driver, ok := Builtin()[b.Protocol].(cliDriver); ok {
			v := driver.variables()
			names = append(names, strings.Fields(v.key+" "+v.otherKey)...)
		}
	}
	return names
}

func (acpAgent) Status(s backend.Setup) backend.Status {
	e := acpEnv(s).environment(s)
	return programStatus(s, e, cmp.Or(keyCredential(s), e.first(vendorKeys()...)), true)
}

func (acpAgent) Call(ctx context.Context, req backend.Request) backend.Reply {
	e := acpEnv(req.Setup).environment(req.Setup)
	argv, fault := prepareCommand(req.Setup, e)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	// The protocol cannot tell an agent to ignore a repository's hooks and
	// instructions, so a reviewer starts where there are none.
	dir := req.Dir
	if isReview(req) {
		empty, err := os.MkdirTemp("", "dzplan-review-")
		if err != nil {
			return failedReply(err)
		}
		defer os.RemoveAll(empty)
		dir = empty
	}

	w := startWatchdog(ctx, req)
	defer w.stop()
	var stderr tailWriter
	cmd := proc.Cmd{Argv: argv, Dir: dir, Env: callEnv(req, e), Stderr: io.MultiWriter(ignoreErrors(req.ErrLog), &stderr)}
	child, stdin, stdout, err := proc.StartPipes(w.ctx, cmd)
	if err != nil {
		return w.withStopFault(backend.Reply{Fault: startFault(err)})
	}
	defer stdout.Close()

	session := &acpSession{req: req}
	turnDone := make(chan struct{})
	conn, drained := session.connect(w, stdin, io.TeeReader(stdout, ignoreErrors(req.Log)), turnDone)
	response, err := acpTurn(w.ctx, conn, req, dir)
	close(turnDone)
	w.observe(activity{final: true})
	_ = stdin.Close() // asks the agent to exit; the watchdog stops it if it does not
	exit, _ := child.Wait()
	select {
	case <-drained:
	case <-time.After(exitGrace): // an orphan kept by proc.KeepOrphans holds the pipe open
		_ = stdout.Close()
		<-drained
	}

	reply := session.reply(response, err, programEnd{exit, stderr.String(), time.Now()})
	reply.Text = schema.Plain.Read(reply.Text, req.Output)
	if reply.Fault == nil && reply.Usage.Input+reply.Usage.Output == 0 {
		reply.Usage.Input = estimateTokens(len(req.Prompt))
		reply.Usage.Output = estimateTokens(len(reply.Text))
	}
	return w.finalize(reply, req.Prompt)
}

// connect reads the agent's output until it ends. Updates are handled here
// and only the rest goes to the library, which drops a connection when updates
// come faster than it can queue them, or a line is too long.
func (s *acpSession) connect(
	w *watchdog, stdin io.Writer, stdout io.Reader, turnDone <-chan struct{},
) (conn *acp.Connection, drained <-chan struct{}) {
	rest, forward := io.Pipe()
	conn = acp.NewConnection(s.handle, stdin, rest)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	messages := &lineWriter{handle: func(line []byte) {
		p, isCall := s.message(line)
		w.observe(p)
		if isCall {
			_, _ = forward.Write(append(line, '\n')) // fails only when nobody is waiting
		}
	}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer forward.Close()
		_, _ = io.Copy(messages, stdout) // a broken pipe shows as a missing response
		messages.flush()
		// Given a response and EOF at once, the library may report either.
		select {
		case <-turnDone:
		case <-time.After(time.Second):
		}
	}()
	go func() {
		<-conn.Done()
		_ = rest.Close()
	}()
	return conn, done
}

// A faultError is a fault that the driver found itself.
type faultError struct{ *backend.Fault }

func (r faultError) Error() string { return r.Detail }

// acpTurn opens a session in dir and sends the prompt.
func acpTurn(ctx context.Context, conn *acp.Connection, req backend.Request, dir string) (acpResponse, error) {
	agent, err := acp.SendRequest[acp.InitializeResponse](conn, ctx, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return acpResponse{}, err
	}
	if agent.ProtocolVersion != acp.ProtocolVersionNumber {
		return acpResponse{}, faultError{faultf(backend.Rejected,
			"the agent speaks version %d of ACP, and dzplan version %d",
			agent.ProtocolVersion, acp.ProtocolVersionNumber)}
	}

	open := acp.NewSessionRequest{Cwd: dir, McpServers: []acp.McpServer{}}
	prompt := req.Prompt
	if agent.AgentCapabilities.SessionCapabilities.AdditionalDirectories == nil {
		var fault *backend.Fault
		prompt, fault = inlineAttachments(req)
		if fault != nil {
			return acpResponse{}, faultError{fault}
		}
	} else {
		if req.Files != "" {
			open.AdditionalDirectories = append(open.AdditionalDirectories, req.Files)
		}
		if req.Access == backend.Review {
			open.AdditionalDirectories = append(open.AdditionalDirectories, req.Dir)
			prompt += "\n\nThe workspace is " + req.Dir + "."
		}
	}
	session, err := acp.SendRequest[acp.NewSessionResponse](conn, ctx, acp.AgentMethodSessionNew, open)
	if err == nil {
		err = acpConfigure(ctx, conn, req, session)
	}
	if err != nil {
		return acpResponse{}, err
	}
	text := acp.TextBlock(escapeSlashCommand(schema.Plain.Ask(prompt, req.Output)))
	return acp.SendRequest[acpResponse](conn, ctx, acp.AgentMethodSessionPrompt,
		acp.PromptRequest{SessionId: session.SessionId, Prompt: []acp.ContentBlock{text}})
}
