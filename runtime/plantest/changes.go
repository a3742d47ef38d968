package plantest

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/sim"
)

// actWithChanges returns the act that makes the changes after a delay. It also
// makes them in files, which are the script's own copy.
func (p *runner) actWithChanges(files sim.Files, changes []mock.Change, delay time.Duration) sim.Act {
	recorder := changeRecorder{files: files, act: sim.Act{Takes: delay, Late: true, Writes: sim.Files{}}}
	for _, c := range changes {
		if err := c.ApplyTo(&recorder); err != nil {
			return p.fail(c.Range, "", "%v", err)
		}
	}
	return recorder.act
}

// A changeRecorder is a [mock.Workspace] in memory that notes each change in an act.
type changeRecorder struct {
	files sim.Files
	act   sim.Act
}

func (r *changeRecorder) Read(name string) (string, error) {
	text, ok := r.files[name]
	if !ok {
		return "", fs.ErrNotExist
	}
	return text, nil
}

func (r *changeRecorder) Write(name, text string, _ bool) error {
	r.files[name] = text
	r.act.Writes[name] = text
	r.act.Deletes = slices.DeleteFunc(r.act.Deletes, func(path string) bool { return path == name })
	return nil
}

func (r *changeRecorder) RemoveAll(name string) error {
	for path := range r.files {
		if path == name || strings.HasPrefix(path, name+"/") {
			r.act.Deletes = append(r.act.Deletes, path)
			delete(r.files, path)
		}
	}
	return nil
}
