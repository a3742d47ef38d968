package engine

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lang/diag"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
)

// A forecast is what is known now of the stages that have not ended, if all goes well.
type forecast struct {
	tasks map[localKey]*task // with stand-ins for those whose container has not opened
	calls []modelStage
	sure  map[*task]bool
}

// A modelStage is a stage that has yet to get its reply.
type modelStage struct {
	*task
	access backend.Access
	routes []ir.Route // all that it may take; empty if they are not known yet
}

func (e *Engine) forecast() *forecast {
	f := &forecast{tasks: map[localKey]*task{}, sure: map[*task]bool{}}
	e.root.eachStage(func(t *task) bool {
		f.tasks[localKey{t.frame, t.stage.Name}] = t
		if t.traits().CallsModel && !t.isOver() {
			f.calls = append(f.calls, modelStage{t, t.expectedAccess(), t.expectedRoutes()})
		}
		return true
	})
	return f
}

// isOver reports whether the task or a container around it has ended, or will be skipped.
func (t *task) isOver() bool {
	if t.ended != nil {
		return true
	}
	when, known := previewValue(t.frame, t.stage.Attrs[kind.AttrWhen])
	return known && when.RawEquals(cty.False) || t.frame.owner != nil && t.frame.owner.isOver()
}

func (t *task) expectedAccess() backend.Access {
	if t.traits().Reviews() {
		if isolated, known := previewValue(t.frame, t.stage.Attrs[kind.AttrIsolated]); !known || isolated.RawEquals(cty.True) {
			return backend.Isolated
		}
		return backend.Review
	}
	if t.isSureToHaveWrites() {
		return backend.Write
	}
	return backend.ReadOnly
}

func (t *task) isSureToHaveWrites() bool {
	writes, _ := t.previewTexts(kind.AttrWrites)
	return len(writes) > 0
}

// previewTexts returns the value of an attribute that is a list of strings, if it is known.
func (t *task) previewTexts(name string) (texts []string, known bool) {
	v, known := previewValue(t.frame, t.stage.Attrs[name])
	if !known || v.IsNull() {
		return nil, known
	}
	if !v.CanIterateElements() {
		return nil, false
	}
	for _, elem := range v.AsValueSlice() {
		if elem.IsNull() || elem.Type() != cty.String {
			return nil, false
		}
		texts = append(texts, elem.AsString())
	}
	return texts, true
}

func (t *task) expectedRoutes() []ir.Route {
	program := t.engine.program
	inPlan, known := t.previewTexts(kind.AttrModel)
	named, err := t.namedRoutes(inPlan)
	switch {
	case err != nil, !known && len(named) == 0:
		return nil
	case !t.traits().Reviews() && len(named) == 0:
		return program.EveryRoute(t.isSureToHaveWrites())
	case len(named) == 0:
		return slices.Concat(program.EveryRoute(false), t.engine.reservesThatAreSetUp())
	case t.traits().Reviews() && t.mayAllowSameFamily():
		return slices.Concat(named, program.EveryRoute(false))
	}
	return named
}

func (t *task) mayAllowSameFamily() bool {
	e := t.engine
	v, known := previewValue(t.frame, t.stage.Attrs[kind.AttrSameFamily])
	setting := ""
	if known && !v.IsNull() {
		setting = v.AsString()
	}
	return !known || policy.AllowsSameFamily(setting, e.program.SameFamily, e.history.Settings.AllowSameFamily)
}

// works reports whether nothing is known to be wrong with one of the stage's routes.
func (s modelStage) works(route ir.Route) bool {
	return s.engine.backends[route.Backend].Installed && s.routeFault(route, s.access) == nil
}

// failedRoutes returns the routes that failed the check, if they leave the stage with none.
func (f *forecast) failedRoutes(s modelStage) []ir.Route {
	failed := slices.DeleteFunc(slices.Clone(s.routes), func(route ir.Route) bool {
		return s.routeFault(route, s.access) == nil
	})
	if len(failed) == 0 || !slices.ContainsFunc(s.routes, s.works) {
		return failed
	}
	if !s.traits().Reviews() || s.mayAllowSameFamily() {
		return nil
	}
	for _, author := range f.sureAuthors(s.task) {
		models := possibleModels(author)
		isIndependent := func(route ir.Route) bool {
			return slices.ContainsFunc(models, func(model policy.Authors) bool {
				independent, _ := policy.Reviewers([]ir.Route{route}, nil, provenance.ModelOf, model, false)
				return model.HasUnknown() || len(independent) > 0
			})
		}
		canReview := func(route ir.Route) bool { return s.works(route) && isIndependent(route) }
		if len(models) > 0 && !slices.ContainsFunc(s.routes, canReview) {
			return slices.DeleteFunc(failed, func(route ir.Route) bool { return !isIndependent(route) })
		}
	}
	return nil
}

// possibleModels returns the models of which one answers an agent stage, if they are known.
func possibleModels(t *task) []policy.Authors {
	if t.ended != nil {
		return []policy.Authors{provenance.AuthorsOfReply(t.instance())}
	}
	s := modelStage{t, t.expectedAccess(), t.expectedRoutes()}
	var models []policy.Authors
	for _, route := range s.routes {
		if s.works(route) {
			models = append(models, provenance.ModelOf(route))
		}
	}
	return models
}

// sureAuthors returns agent stages whose work a review is sure to judge.
func (f *forecast) sureAuthors(review *task) []*task {
	var authors []*task
	for _, ref := range review.stage.Of {
		authors = append(authors, f.find(review.frame, ref.Name))
	}
	covers := review.stage.Attrs[kind.AttrCovers]
	coversAll := covers != nil && covers.Range == (diag.Range{}) // a default has no place
	if len(authors) == 0 && coversAll && review.expectedAccess() == backend.Review {
		authors = slices.DeleteFunc(f.upstream(review), func(t *task) bool {
			return t.frame != review.frame || t.ended != nil || !t.stage.Flag(kind.AttrMustWrite) || !t.isSureToHaveWrites()
		})
	}
	return slices.DeleteFunc(authors, func(t *task) bool {
		return !t.traits().Authors() || t.stage.Flag(kind.AttrAllowFailure) || !f.isSureToPass(t)
	})
}

func (f *forecast) find(in *frame, name string) *task {
	for f.tasks[localKey{in, name}] == nil {
		in = in.outer
	}
	return f.tasks[localKey{in, name}]
}

// upstream returns the stages that must end before the task or a container around it starts.
func (f *forecast) upstream(t *task) []*task {
	var found []*task
	seen := map[*task]bool{}
	var visit func(*task)
	visit = func(t *task) {
		for _, name := range t.stage.Needs {
			if needed := f.find(t.frame, name); !seen[needed] {
				seen[needed] = true
				found = append(found, needed)
				visit(needed)
			}
		}
	}
	for ; t != nil; t = t.frame.owner {
		visit(t)
	}
	return found
}

// followsAny reports whether a matching stage has yet to end before the task starts.
func (f *forecast) followsAny(t *task, match func(*ir.Stage) bool) bool {
	return slices.ContainsFunc(f.upstream(t), func(before *task) bool {
		found := match(before.stage)
		before.stage.Inner().Walk(func(s *ir.Stage) { found = found || match(s) })
		return found && !before.isOver()
	})
}

// isSureToRun reports whether the run cannot complete without the task, if the stages before it pass.
func (f *forecast) isSureToRun(t *task) bool {
	stopsRun := func(s *ir.Stage) bool { return s.Text(kind.AttrStop) != "" }
	return f.isReached(t) && !f.followsAny(t, stopsRun)
}

func (f *forecast) isSureToPass(t *task) bool {
	if t.ended != nil {
		return t.ended.State == history.OK
	}
	return f.isReached(t)
}

func (f *forecast) isReached(t *task) bool {
	if sure, ok := f.sure[t]; ok {
		return sure
	}
	when, known := (&preview{assumeOK: true}).value(t.frame, t.stage.Attrs[kind.AttrWhen])
	sure := known && (t.stage.Attrs[kind.AttrWhen] == nil || when.RawEquals(cty.True))
	for _, ref := range t.stage.After {
		sure = sure && f.isSureToPass(f.find(t.frame, ref.Name))
	}
	if owner := t.frame.owner; owner != nil {
		sure = sure && f.isReached(owner) && needsItsBody(owner)
	}
	f.sure[t] = sure
	return sure
}

// needsItsBody reports whether a container is sure to run its body, and cannot do without it.
func needsItsBody(t *task) bool {
	if t.traits().Body != kind.PerItem {
		return true
	}
	over, known := previewValue(t.frame, t.stage.Attrs[kind.AttrOver])
	hasItems := known && !over.IsNull() && over.CanIterateElements() && over.LengthInt() > 0
	return hasItems && t.stage.Text(kind.AttrJoin) == "all"
}
