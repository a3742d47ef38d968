package engine

import (
	"path"

	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type saveArgs struct {
	Path string `attr:"path"`
	Text string `attr:"text"`
}

func init() { register(kind.Save, runSave, nil) }

func runSave(t *task, args saveArgs) {
	if err := glob.CheckPath(args.Path); err != nil {
		t.fail(run.Failf(run.PathEscape, "`path`: %v", err))
		return
	}
	name := path.Clean(args.Path)
	if name == "." || args.Path[len(args.Path)-1] == '/' {
		t.fail(run.Failf(run.BadValue, "`path` is %q, which names no file", args.Path))
		return
	}
	t.claim.writes = []string{glob.Literal(name)}
	t.claim.replaces = []effect.FileName{effect.FileName(name)}
	admitEffect(t, func() *wait {
		t.start()
		t.recordGiven(t.engine.authorsOf(t.inputSources()))
		pathAuthors := t.engine.authorsOf(t.frame.sourcesOf(nil, t.stage.Attrs[kind.AttrPath]))
		isGenerated := t.frame.generated != nil // a link could lead it outside its call's writes
		save := &effect.Save{Path: name, Text: args.Text, TrustedPath: pathAuthors.None() && !isGenerated, NoLinks: isGenerated}
		order(t, save, func(status effect.Status, r effect.SaveResult) {
			t.recordChange(r.TreeChange, 0)
			if status.Interrupted || status.Failure != nil {
				t.retryOrFail(status)
				return
			}
			t.end(history.Ended{State: history.OK, Tree: r.Tree, Files: glob.Within(t.claim.writes, r.Changed)})
		})
		return nil
	})
}
