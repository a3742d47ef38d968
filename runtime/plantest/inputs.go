package plantest

import (
	"io"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/sim"
)

// callInputs is the prompt.Store of one simulated call.
type callInputs struct {
	world     *sim.World
	files     sim.Files         // the workspace
	committed sim.Files         // a test has only this revision
	attached  map[string]string // by title
}

func (in *callInputs) Snapshot() (effect.Tree, error) { return in.world.AddTree(in.files), nil }

func (in *callInputs) Revision(string) (effect.Tree, error) {
	return in.world.AddTree(in.committed), nil
}

func (in *callInputs) Diff(w io.Writer, from, to effect.Tree, covers []string) error {
	_, err := io.WriteString(w, in.world.Tree(from).Diff(in.world.Tree(to), covers))
	return err
}

func (in *callInputs) Attach(title, name string, write func(io.Writer) error) (string, error) {
	var text strings.Builder
	err := write(&text)
	in.attached[title] = text.String()
	return "/attached/" + name, err
}
