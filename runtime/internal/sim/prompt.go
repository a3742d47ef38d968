package sim

import (
	"io"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/prompt"
	"dzplan/runtime/internal/redact"
)

// A Prompt is all that a model is given in one call.
type Prompt struct {
	Text     string
	Attached map[string]string // by title
	Files    []AttachedFile    // the same in order, and also those whose titles are alike
	Hidden   []effect.FileName
}

// An AttachedFile is a file that a model is given to read.
type AttachedFile struct{ Title, Text string }

// Prompt assembles a call's prompt as a real host does. Files are its workspace.
func (w *World) Prompt(call *effect.Call, files Files, hasTools bool) (p Prompt, err error) {
	p.Attached = map[string]string{}
	p.Text, p.Hidden, err = prompt.Assemble(call, prompt.Files{Names: prompt.Names{}}, &callInputs{w, files, &p}, redact.Set{}, hasTools)
	return p, err
}

// callInputs is the prompt.Store of one simulated call.
type callInputs struct {
	world  *World
	files  Files
	prompt *Prompt
}

func (in *callInputs) Snapshot() (effect.Tree, error) { return in.world.AddTree(in.files), nil }

func (in *callInputs) Revision(string) (effect.Tree, error) {
	return in.world.AddTree(in.world.Committed), nil
}

func (in *callInputs) Diff(w io.Writer, from, to effect.Tree, selects func(effect.FileName) bool) error {
	_, err := io.WriteString(w, in.world.unifiedDiff(from, to, selects))
	return err
}

func (in *callInputs) Binaries(from, to effect.Tree) ([]effect.FileChange, error) {
	isText := func(f effect.FileChange) bool {
		return !in.world.Tree(from).isBinary(in.world.Tree(to), string(f.Path))
	}
	return slices.DeleteFunc(in.world.Changes(from, to), isText), nil
}

func (in *callInputs) Read(content effect.Content, limit int64) ([]byte, error) {
	return io.ReadAll(io.LimitReader(strings.NewReader(in.world.texts[content]), limit))
}

func (in *callInputs) Attach(title, name string, write func(io.Writer) error) (string, error) {
	var text strings.Builder
	err := write(&text)
	in.prompt.Attached[title] = text.String()
	in.prompt.Files = append(in.prompt.Files, AttachedFile{title, text.String()})
	return "/attached/" + name, err
}
