package drivers

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"dzplan/internal/schema"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// exitUsageLimit is EX_TEMPFAIL.
const exitUsageLimit = 75

// command drives any program: the prompt goes to stdin, and stdout is the reply.
type command struct{ programChecker }

func (command) Status(s backend.Setup) backend.Status {
	return programStatus(s, vendorEnv{}.environment(s), keyCredential(s), true)
}

func (command) Call(ctx context.Context, req backend.Request) backend.Reply {
	e := vendorEnv{}.environment(req.Setup).without("DZPLAN_SCHEMA", "DZPLAN_IMAGES")
	argv, fault := prepareCommand(req.Setup, e)
	if fault != nil {
		return backend.Reply{Fault: fault}
	}
	e = append(e, "DZPLAN_STAGE="+string(req.Stage), "DZPLAN_MODEL="+req.Model)
	if req.Output != nil {
		file, err := writeSchema(req, schema.Plain)
		if err != nil {
			return failedReply(err)
		}
		e = append(e, "DZPLAN_SCHEMA="+file)
	}
	if len(req.Images) > 0 {
		var paths []string
		for _, image := range req.Images {
			paths = append(paths, image.Path)
		}
		e = append(e, "DZPLAN_IMAGES="+strings.Join(paths, "\n"))
	}
	prompt := schema.Plain.Ask(req.Prompt, req.Output)
	if req.System != "" { // in the prompt, so that it reaches a program that knows nothing of dzplan
		prompt = req.System + "\n\n" + prompt
	}

	w := startWatchdog(ctx, req)
	defer w.stop()
	var out replyBuilder
	end, fault := runProgram(w, req, proc.Cmd{
		Argv:  argv,
		Env:   e,
		Stdin: strings.NewReader(prompt),
		Stdout: writerFunc(func(p []byte) {
			out.add(string(p))
			w.observe(activity{working: true})
			if out.tooLarge {
				w.stop() // or it could fill the disk with its log
			}
		}),
		Stderr: writerFunc(func([]byte) { w.observe(activity{working: true}) }),
	})
	reply := backend.Reply{Fault: fault}
	switch {
	case fault != nil:
		return w.withStopFault(reply)
	case out.tooLarge:
		reply = out.reply()
	case end.exit.Code == exitUsageLimit:
		reply.Fault = faultf(backend.UsageLimit, "%s", end.describe())
		reply.Fault.ResetsAt = parseResetTime(end.stderr, end.now)
		if delay := parseDelay(end.stderr); delay > 0 {
			reply.Fault.ResetsAt = end.now.Add(delay)
		}
		return w.withStopFault(reply)
	case end.exit.Code != 0:
		reply.Fault = faultf(backend.Failed, "%s", end.describe())
	default:
		reply = out.reply()
		reply.Text = schema.Plain.Read(reply.Text, req.Output)
	}
	reply.Usage = backend.Usage{Input: estimateTokens(len(prompt)), Output: estimateTokens(out.text.Len())}
	if end.exit.Stopped && !out.tooLarge {
		return w.withStopFault(reply)
	}
	return reply
}

// writeSchema stores the schema of the reply and returns the file's name.
func writeSchema(req backend.Request, dialect schema.Dialect) (string, error) {
	file := filepath.Join(req.Scratch, "schema.json")
	return file, os.WriteFile(file, dialect.Of(req.Output), 0o600)
}
