package drivers

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"dzplan/runtime/backend"
)

// acpAgentInfo is an agent's answer to "initialize".
type acpAgentInfo struct {
	ProtocolVersion   acp.ProtocolVersion
	AgentCapabilities acp.AgentCapabilities
	AgentInfo         struct{ Name string }
	AuthMethods       []acpAuthMethod
}

func (a acpAgentInfo) is(name string) bool {
	return strings.Contains(strings.ToLower(a.AgentInfo.Name), name)
}

// acpAuthMethod is a way to sign in. The library's type lacks the one by variables.
type acpAuthMethod struct {
	ID, Type string
	Vars     []struct {
		Name     string
		Optional bool
	}
}

// isReady reports whether the method needs only variables that are set. Any other may open a browser.
func (m acpAuthMethod) isReady(e env) bool {
	for _, v := range m.Vars {
		if !v.Optional && e.get(v.Name) == "" {
			return false
		}
	}
	return m.Type == "env_var" && len(m.Vars) > 0
}

// acpOpened is an agent's answer to a request that opens a session.
type acpOpened struct {
	SessionID     acp.SessionId
	ConfigOptions []acp.SessionConfigOption
	Modes         *acp.SessionModeState
	Models        struct{ CurrentModelID string } // from older agents
}

// UnmarshalJSON leaves out an option that the library cannot read.
func (o *acpOpened) UnmarshalJSON(data []byte) error {
	type plain acpOpened
	var raw struct {
		plain
		ConfigOptions []json.RawMessage
	}
	decodeEvent(data, &raw)
	*o = acpOpened(raw.plain)
	for _, text := range raw.ConfigOptions {
		var option acp.SessionConfigOption
		if json.Unmarshal(text, &option) == nil {
			o.ConfigOptions = append(o.ConfigOptions, option)
		}
	}
	return nil
}

// An acpClient is dzplan's side of the connection during one call.
type acpClient struct {
	*acpSession
	conn    *acp.Connection
	env     env
	dir     string // where the session starts
	system  string
	servers mcpLaunchers
	before  storedSession

	agent acpAgentInfo
	id    acp.SessionId
}

func (c *acpClient) initialize(ctx context.Context) (err error) {
	c.agent, err = acp.SendRequest[acpAgentInfo](c.conn, ctx, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return err
	}
	can := c.agent.AgentCapabilities
	isRemote := func(s backend.MCPServer) bool { return s.URL != "" }
	switch {
	case c.agent.ProtocolVersion != acp.ProtocolVersionNumber:
		return faultError{faultf(backend.Rejected, "the agent speaks version %d of ACP, and dzplan version %d",
			c.agent.ProtocolVersion, acp.ProtocolVersionNumber)}
	case len(c.req.Images) > 0 && !can.PromptCapabilities.Image:
		return faultError{faultf(backend.Rejected, "the agent takes no images; attach none, or use another backend")}
	case slices.ContainsFunc(c.req.MCP, isRemote) && !can.McpCapabilities.Http:
		return faultError{faultf(backend.Rejected, "the agent takes no MCP server at a url; give the mcp block a command")}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendsNotices = c.agent.is("copilot")
	return nil
}

func (c *acpClient) takesDirectories() bool {
	return c.agent.AgentCapabilities.SessionCapabilities.AdditionalDirectories != nil
}

func (c *acpClient) takesSystemPrompt() bool {
	return c.agent.AgentCapabilities.SessionCapabilities.SystemPrompt != nil
}

// continuation returns the agent's best method for going on with a conversation, or "".
func (c *acpClient) continuation() string {
	switch can := c.agent.AgentCapabilities; {
	case can.SessionCapabilities.Fork != nil:
		return acp.AgentMethodSessionFork
	case can.SessionCapabilities.Resume != nil:
		return acp.AgentMethodSessionResume
	case can.LoadSession:
		return acp.AgentMethodSessionLoad
	}
	return ""
}

// open starts the session, or continues the stored one.
func (c *acpClient) open(ctx context.Context) (acpOpened, error) {
	method := acp.AgentMethodSessionNew
	params := c.sessionParams()
	lost := func(why string) error {
		return faultError{faultf(backend.SessionLost, "the agent cannot continue the conversation: %s", why)}
	}
	if c.req.Session.From != "" {
		method = c.continuation()
		params["sessionId"] = c.before.ID
		switch {
		case method == "":
			return acpOpened{}, lost("it keeps no sessions")
		case method != acp.AgentMethodSessionFork && !claimsOf(c.env).take(c.before.Claim):
			return acpOpened{}, lost("it cannot fork, and the session has moved on or is on another machine")
		}
	}

	opened, err := acp.SendRequest[acpOpened](c.conn, ctx, method, params)
	if needsLogin(err) && c.authenticate(ctx) {
		opened, err = acp.SendRequest[acpOpened](c.conn, ctx, method, params)
	}
	if answer, refused := agentError(err); refused && method != acp.AgentMethodSessionNew && !needsLogin(err) {
		return opened, lost(errorText(answer))
	}
	if err == nil && method == acp.AgentMethodSessionLoad {
		c.awaitReplay(ctx)
	}
	c.id = cmp.Or(opened.SessionID, acp.SessionId(c.before.ID))
	return opened, err
}

func (c *acpClient) sessionParams() jsonObject {
	req := c.req
	servers := []jsonObject{}
	for i, server := range req.MCP {
		command := c.servers.command(i)
		entry := jsonObject{"command": command[0], "args": command[1:], "env": []string{}}
		if server.URL != "" {
			entry = jsonObject{"type": "http", "url": server.URL, "headers": []string{}}
		}
		entry["name"] = server.Name
		servers = append(servers, entry)
	}
	params := jsonObject{"cwd": c.dir, "mcpServers": servers}

	var dirs []string
	if req.Files != "" {
		dirs = append(dirs, req.Files)
	}
	if req.Access == backend.Review {
		dirs = append(dirs, req.Dir)
	}
	if dirs != nil && c.takesDirectories() {
		params["additionalDirectories"] = dirs
	}
	if c.system != "" && c.takesSystemPrompt() {
		content := []acp.ContentBlock{acp.TextBlock(c.system)}
		params["systemPrompt"] = acp.SystemPrompt{Content: content, Mode: acp.SystemPromptModeAppend}
	}
	return params
}

func needsLogin(err error) bool {
	answer, ok := agentError(err)
	return ok && answer.Code == acp.NewAuthRequired(nil).Code
}

// authenticate signs in with a key from the environment, and reports whether that worked.
func (c *acpClient) authenticate(ctx context.Context) bool {
	for _, method := range c.agent.AuthMethods {
		if !method.isReady(c.env) {
			continue
		}
		params := map[string]string{"methodId": method.ID}
		if _, err := acp.SendRequest[json.RawMessage](c.conn, ctx, acp.AgentMethodAuthenticate, params); err == nil {
			return true
		}
	}
	return false
}

// awaitReplay waits for a pause in the updates. An agent should replay a session before
// it answers the request to load it, but Gemini CLI may still be at it.
func (c *acpClient) awaitReplay(ctx context.Context) {
	const pause = 300 * time.Millisecond
	for seen := int64(-1); seen != c.updates.Load(); {
		seen = c.updates.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// keep stores the name of the conversation, which itself stays with the agent.
func (c *acpClient) keep(reply *backend.Reply) {
	// Without any answer, the conversation may lack the prompt.
	if c.req.Session.To == "" || c.continuation() == "" || !c.answered {
		return
	}
	s := storedSession{ID: string(c.id), Usage: backend.Usage{USD: cmp.Or(c.usd, c.before.Usage.USD)}}
	if c.continuation() != acp.AgentMethodSessionFork {
		s.Claim = claimsOf(c.env).issue()
	}
	s.saveTo(c.req, reply)
}

// leftovers name the conversation once it is open.
func (c *acpClient) leftovers() Leftovers {
	l := Leftovers{Dirs: []string{string(c.servers)}}
	if c.id == "" || c.continuation() == "" {
		return l
	}
	l.Header = &storedSession{ID: string(c.id), Usage: c.before.Usage}
	if c.continuation() != acp.AgentMethodSessionFork {
		l.Claims = claimsOf(c.env)
	}
	return l
}

// acpClaims is a directory with an empty file for each stored conversation that may
// still be continued in place. An agent that cannot fork changes a session by continuing
// it, so only the one call that removes the file may do that.
type acpClaims string

// acpClaimLifetime keeps the directory small. An older conversation goes on from its transcript.
const acpClaimLifetime = 30 * 24 * time.Hour

func claimsOf(e env) acpClaims {
	cache := cmp.Or(e.get("XDG_CACHE_HOME"), filepath.Join(cmp.Or(e.get("HOME"), os.TempDir()), ".cache"))
	return acpClaims(filepath.Join(cache, "dzplan", "acp-sessions"))
}

func (dir acpClaims) issue() (name string) {
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > acpClaimLifetime {
			dir.take(entry.Name())
		}
	}
	name = rand.Text()
	_ = writePrivate(filepath.Join(string(dir), name), nil) // without it, the next call uses the transcript
	return name
}

func (dir acpClaims) take(name string) bool {
	isPlain := name != "" && !strings.ContainsAny(name, `./\`)
	return isPlain && os.Remove(filepath.Join(string(dir), name)) == nil
}
