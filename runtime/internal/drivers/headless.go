package drivers

// This file has what the drivers of OpenCode, Copilot CLI, Qwen Code and pi share. Each
// runs its CLI headless, and its parser reports the events to a headlessCall.

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"dzplan/internal/schema"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// A headlessCall is one run of a CLI.
type headlessCall struct {
	req     backend.Request
	argv    []string
	env     env
	temp    string // a private directory, removed after the call
	dir     string // where the CLI starts
	prompt  string
	system  string // with the stage's skills
	servers mcpLaunchers

	leftovers Leftovers // besides temp

	mu      sync.Mutex // stdout and stderr are parsed concurrently
	watch   *watchdog
	answer  replyBuilder
	result  backend.Reply // without its text
	tools   map[string]string
	turns   int
	began   bool // the CLI has taken the prompt
	done    bool // the model has given its last reply
	stopped bool
}

// newHeadlessCall prepares a call. Unless it returns a fault, the caller must close it.
func newHeadlessCall(req backend.Request, e env) (*headlessCall, *backend.Fault) {
	argv, fault := prepareCommand(req.Setup, e)
	if fault != nil {
		return nil, fault
	}
	system, fault := systemWithSkills(req, req.Tools == nil)
	if fault != nil {
		return nil, fault
	}
	temp, err := makeTempDir(req.Environ, "dzplan-call-")
	if err != nil {
		return nil, failedReply(err).Fault
	}
	temp = cmp.Or(resolveLinks(temp), temp)
	c := &headlessCall{
		req: req, argv: argv, env: e, temp: temp, dir: req.Dir, prompt: req.Prompt, system: system,
		servers: mcpLaunchers(temp), tools: map[string]string{},
	}
	err = c.servers.write(req)
	// These CLIs cannot be told to ignore all of a repository's settings, so a
	// reviewer starts where there are none.
	if req.Access == backend.Review && err == nil {
		c.dir = filepath.Join(temp, "review")
		c.prompt += "\n\nThe workspace is " + req.Dir + ". Give your tools absolute paths in it."
		err = os.Mkdir(c.dir, 0o700)
	}
	if err != nil {
		c.close()
		return nil, failedReply(err).Fault
	}
	c.prompt = escapeSlashCommand(schema.Plain.Ask(c.prompt, req.Output))
	return c, nil
}

var providerSetting = lazyRegexp(`(?i)(provider|"model"|defaultModel|base_?url|selectedType)`)

// skipsProjectFiles says so if a reviewer does not load a file of the project that chooses a provider or model.
func (c *headlessCall) skipsProjectFiles(names ...string) {
	for _, name := range names {
		if isReview(c.req) && matchesInFiles(providerSetting(), filepath.Join(c.req.Root, name)) != nil {
			c.result.Notices = append(c.result.Notices,
				"a reviewer does not load the project's "+name+", so your own settings choose its provider and default model")
		}
	}
}

func (c *headlessCall) close() { _ = os.RemoveAll(c.temp) }

// writeTemp stores a file for the CLI, and returns its path.
func (c *headlessCall) writeTemp(name string, data []byte) (string, error) {
	path := filepath.Join(c.temp, name)
	return path, writePrivate(path, data)
}

func writePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// readableDirs returns the directories that the model may read, besides the one in which the CLI starts.
func (c *headlessCall) readableDirs() []string {
	dirs := slices.Concat([]string{c.req.Dir, c.req.Files}, c.req.Skills)
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" || dir == c.dir })
}

// usesAllTools reports whether the stage gets whatever tools the CLI has.
func usesAllTools(req backend.Request) bool { return req.Access == backend.Write && req.Tools == nil }

// chosenTools returns the stage's `tools` or else the defaults, and its `extra_tools`.
// Only a writer gets edit tools.
func chosenTools(req backend.Request, defaults, editTools []string) []string {
	tools := req.Tools
	if tools == nil {
		tools = defaults
	}
	return slices.DeleteFunc(slices.Concat(tools, req.ExtraTools), func(name string) bool {
		// A CLI would take such a name for several.
		return strings.ContainsAny(name, ", ") || req.Access != backend.Write && slices.Contains(editTools, name)
	})
}

// withWholeGroup adds all tools of a group if one is there.
func withWholeGroup(tools, group []string) []string {
	if !slices.ContainsFunc(tools, func(name string) bool { return slices.Contains(group, name) }) {
		return tools
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(tools, group))))
}

// run runs the CLI. The parsers get each line of stdout and of stderr; the second may be nil.
func (c *headlessCall) run(ctx context.Context, onStdout, onStderr func(line []byte)) backend.Reply {
	c.leftovers.Dirs = append(c.leftovers.Dirs, c.temp)
	recordLeftovers(ctx, c.req, c.leftovers)
	c.watch = startWatchdog(ctx, c.req)
	defer c.watch.stop()
	lines := func(parse func([]byte)) *lineWriter {
		return &lineWriter{handle: func(line []byte) {
			c.mu.Lock()
			defer c.mu.Unlock()
			if !c.stopped {
				parse(line)
			}
		}}
	}
	stdout := lines(onStdout)
	cmd := proc.Cmd{
		Argv: c.argv, Env: append(c.env, "PWD="+c.dir), Stdin: strings.NewReader(c.prompt),
		Stdout: stdout, Stderr: io.Discard,
	}
	if onStderr != nil {
		cmd.Stderr = lines(onStderr)
	}
	req := c.req
	req.Dir = c.dir
	end, fault := runProgram(c.watch, req, cmd)
	stdout.flush()

	reply := c.result
	answer := c.answer.reply()
	reply.Text = schema.Plain.Read(answer.Text, req.Output)
	reply.Fault = cmp.Or(fault, reply.Fault, answer.Fault)
	if reply.Fault == nil && !c.done {
		reply.Fault = end.noResultFault()
		if req.Session.From != "" && !c.began && reply.Fault.Class == backend.Failed {
			reply.Fault.Class = backend.SessionLost
		}
	}
	if reply.Fault == nil && reply.Usage.Input+reply.Usage.Output == 0 {
		reply.Usage.Input = estimateTokens(len(c.prompt))
		reply.Usage.Output = estimateTokens(len(reply.Text))
	}
	return c.watch.finalize(reply, c.prompt)
}

// The methods below are for the parsers.

func (c *headlessCall) working() { c.watch.observe(activity{working: true}) }

// finish notes the CLI's last event.
func (c *headlessCall) finish() {
	c.done = true
	c.watch.observe(activity{final: true})
}

// stop ends the call at once.
func (c *headlessCall) stop(fault *backend.Fault) {
	c.result.Fault = fault
	c.stopped = true
	c.finish()
	c.watch.cancel(nil)
}

func (c *headlessCall) fail(status int, message string) {
	c.result.Fault = classify(cmp.Or(status, statusIn(message)), message, c.now())
}

// now is in the CLI's time zone, in which it words a reset time.
func (c *headlessCall) now() time.Time { return localNow(callEnv(c.req, c.env)) }

var statusPhrase = lazyRegexp(`(?:^|\[API Error: |\(HTTP )([45]\d\d)\b`)

// statusIn returns the HTTP status that a message gives, or 0.
func statusIn(message string) (status int) {
	if match := statusPhrase().FindStringSubmatch(message); match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	return status
}

func (c *headlessCall) addUsage(input, output int64, usd float64) {
	u := &c.result.Usage
	u.Input += input
	u.Output += output
	if usd > 0 { // a model that the CLI has no price for costs 0
		u.USD = new(usd + *cmp.Or(u.USD, new(0.0)))
	}
}

// needsAnotherTurn notes a reply that calls tools, and ends the call at its limit of turns.
func (c *headlessCall) needsAnotherTurn() {
	c.turns++
	if c.turns == c.req.MaxTurns {
		c.stop(turnLimitFault(c.turns))
	}
}

func (c *headlessCall) toolStarted(id, tool string, arguments json.RawMessage) {
	c.answer.noteToolCall()
	c.tools[id] = summarize(tool + " " + headlessToolTarget(arguments))
	c.watch.observe(activity{working: true, action: c.tools[id], started: []string{id}})
}

func (c *headlessCall) toolEnded(id string, denied bool) {
	a := activity{working: true, ended: []string{id}}
	if denied {
		what := cmp.Or(c.tools[id], "a tool call")
		c.result.Denials = addDenial(c.result.Denials, what)
		a.action = "denied: " + what
	}
	delete(c.tools, id)
	c.watch.observe(a)
}

// serverFailed ends the call if the MCP server is one of the stage's.
func (c *headlessCall) serverFailed(name string) {
	if slices.ContainsFunc(c.req.MCP, func(s backend.MCPServer) bool { return s.Name == name }) {
		c.stop(c.servers.failureOf(c.req, name))
	}
}

// headlessToolTarget is toolTarget, and also knows OpenCode's name for a file.
func headlessToolTarget(arguments json.RawMessage) string {
	var in struct{ FilePath string }
	decodeEvent(arguments, &in)
	return cmp.Or(in.FilePath, toolTarget(arguments))
}
