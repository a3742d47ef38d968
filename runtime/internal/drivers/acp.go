package drivers

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"dzplan/internal/schema"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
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
	client, fault := newACPClient(req, e)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	defer os.RemoveAll(string(client.servers))
	recordLeftovers(ctx, req, client.leftovers())
	if fault := client.servers.probe(ctx, req); fault != nil {
		return backend.Reply{Fault: fault}
	}

	w := startWatchdog(ctx, req)
	defer w.stop()
	var stderr proc.Tail
	cmd := proc.Cmd{Argv: argv, Dir: client.dir, Env: client.env, Stderr: io.MultiWriter(ignoreErrors(req.ErrLog), &stderr)}
	child, stdin, stdout, err := proc.StartPipes(w.ctx, cmd)
	if err != nil {
		return w.withStopFault(backend.Reply{Fault: startFault(err)})
	}
	defer stdout.Close()

	client.watch = w
	turnDone := make(chan struct{})
	conn, drained := client.connect(stdin, io.TeeReader(stdout, ignoreErrors(req.Log)), turnDone)
	client.conn = conn
	stop, err := client.converse(w.ctx)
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

	reply := client.reply(stop, err, client.before.Usage.USD, programEnd{exit, stderr.String(), localNow(client.env)})
	reply.Text = schema.Plain.Read(reply.Text, req.Output)
	if reply.Fault == nil && reply.Usage.Input+reply.Usage.Output == 0 {
		reply.Usage.Input = estimateTokens(len(req.Prompt))
		reply.Usage.Output = estimateTokens(len(reply.Text))
	}
	client.keep(&reply)
	return w.finalize(reply, req.Prompt)
}

// newACPClient prepares a call. Unless it returns a fault, the caller must remove the directory of its servers.
func newACPClient(req backend.Request, e env) (*acpClient, *backend.Fault) {
	before, fault := loadStoredSession(req)
	if fault != nil {
		return nil, fault
	}
	system, fault := systemWithSkills(req, false)
	if fault != nil {
		return nil, fault
	}
	temp, err := makeTempDir(req.Environ, "dzplan-call-")
	if err != nil {
		return nil, failedReply(err).Fault
	}
	c := &acpClient{
		acpSession: &acpSession{req: req}, env: callEnv(req, slices.Concat(askingEnv(req), e)),
		dir: req.Dir, system: system, servers: mcpLaunchers(temp), before: before,
	}
	err = c.servers.write(req)
	// The protocol cannot tell an agent to ignore a repository's hooks and
	// instructions, so a reviewer starts where there are none.
	if isReview(req) && err == nil {
		c.dir = filepath.Join(temp, "review")
		err = os.Mkdir(c.dir, 0o700)
	}
	if err != nil {
		_ = os.RemoveAll(temp)
		return nil, failedReply(err).Fault
	}
	return c, nil
}

// askingEnv makes OpenCode ask before it acts, for which it has no mode. A writer may run any
// command, so there the user's own rules for commands stay as they are.
func askingEnv(req backend.Request) env {
	if usesAllTools(req) {
		return env{`OPENCODE_PERMISSION={"edit":"ask"}`}
	}
	return env{`OPENCODE_PERMISSION={"edit":"ask","bash":"ask","webfetch":"ask","websearch":"ask"}`}
}

// connect reads the agent's output until it ends. Updates are handled here
// and only the rest goes to the library, which drops a connection when updates
// come faster than it can queue them, or a line is too long.
func (s *acpSession) connect(
	stdin io.Writer, stdout io.Reader, turnDone <-chan struct{},
) (conn *acp.Connection, drained <-chan struct{}) {
	rest, forward := io.Pipe()
	conn = acp.NewConnection(s.handle, stdin, rest)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	messages := &lineWriter{handle: func(line []byte) {
		p, isCall := s.receive(line)
		s.watch.observe(p)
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
