package lsp

// CUE cannot be interrupted, so an evaluation that passes its limits would go on for as long as
// the server does. A compilation that comes to a CUE file is therefore first tried in a process
// of its own, which exits at those limits. The server evaluates only CUE that ended there.

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

const trialArgument = "__lsp-trial"

// A trialRequest is what the process compiles. Both ends are one program, so it needs no version.
type trialRequest struct {
	Document trialFile
	Open     []trialFile
}

type trialFile struct{ Path, Real, Content string }

// A trialResult is empty unless the server must not evaluate the CUE.
type trialResult struct {
	Diagnostics diag.List
	Read        []string // real paths
}

// Taking over here, and not in main, lets a test binary be the process too.
func init() {
	if len(os.Args) != 2 || os.Args[1] != trialArgument {
		return
	}
	var request trialRequest
	err := gob.NewDecoder(os.Stdin).Decode(&request)
	if err == nil {
		err = gob.NewEncoder(os.Stdout).Encode(request.compile())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (r trialRequest) compile() trialResult {
	files := workspace{open: map[uri.URI]*document{}}
	for _, f := range r.Open {
		files.open[uri.File(f.Path)] = f.document()
	}
	a := analyzeWith(files, r.Document.document(), r.Document.Content, func() bool { return true })
	exceeded := func(d diag.Diagnostic) bool { return strings.HasPrefix(d.Message, limits.CUEExceeded) }
	if !slices.ContainsFunc(a.Diagnostics, exceeded) {
		return trialResult{}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return trialResult{a.Diagnostics, slices.Collect(maps.Keys(a.read))}
}

func (f trialFile) document() *document {
	return &document{text: newText(f.Path, f.Content), path: f.Path, real: f.Real}
}

// runTrial compiles content, as the document's, in another process. If none can
// be started, the compiler's own limits are all that guards the server.
func runTrial(ctx context.Context, files workspace, doc *document, content string) trialResult {
	request := trialRequest{Document: trialFile{doc.path, doc.real, content}}
	for _, open := range files.documents() {
		request.Open = append(request.Open, trialFile{open.path, open.real, open.content})
	}
	var in, out bytes.Buffer
	program, err := ownProgram()
	if err != nil || gob.NewEncoder(&in).Encode(request) != nil {
		return trialResult{}
	}
	cmd := exec.CommandContext(ctx, program, trialArgument)
	cmd.Stdin = &in
	cmd.Stdout = &out
	if cmd.Start() != nil && ctx.Err() == nil {
		return trialResult{}
	}
	var result trialResult
	err = cmd.Wait()
	if err == nil {
		err = gob.NewDecoder(&out).Decode(&result)
	}
	if err != nil {
		d := diag.Errorf(ruleid.Syntax, diag.Range{File: doc.name()}, "the process that evaluates the CUE failed: %v", err)
		return trialResult{Diagnostics: diag.List{d.WithFix("run `dzplan lint` on the plan to see why")}}
	}
	return result
}

// ownProgram returns this program, on Linux even if an upgrade has replaced its file.
func ownProgram() (string, error) {
	const self = "/proc/self/exe"
	if _, err := os.Stat(self); err == nil {
		return self, nil
	}
	return os.Executable()
}
