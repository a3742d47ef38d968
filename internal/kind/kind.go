// Package kind defines the stage kinds, one to a file: each kind's attributes,
// the fields that it gives, and its [Traits].
//
// The compiler, lint, diagrams, the language server and the manual work from
// these definitions and never name a kind. They ask what it does:
//
//	if kind.Of(stage.Kind).CallsModel { ... }
//
// What a kind does at run time is in the engine's file of the same name.
// Package stdlib publishes the definitions without their traits.
package kind

import "slices"

// definitions lists every kind, in the manual's order.
var definitions = complete(
	agentDefinition,
	reviewDefinition,
	execDefinition,
	checkDefinition,
	saveDefinition,
	serviceDefinition,
	finallyDefinition,
	barrierDefinition,
	gateDefinition,
	pauseDefinition,
	applyDefinition,
	recallDefinition,
	teachDefinition,
	loopDefinition,
	fanoutDefinition,
	workspaceDefinition,
	callDefinition,
)

// complete adds what every stage has to each definition.
func complete(own ...Definition) []*Definition {
	all := make([]*Definition, len(own))
	for i, d := range own {
		d.Container = d.traits.Body != NoBody
		d.Attrs = slices.Concat(d.Attrs, commonAttrs)
		d.Gives = slices.Concat(d.Gives, commonFields)
		all[i] = &d
	}
	return all
}

// All returns every definition, in the manual's order. Do not change them.
func All() []*Definition { return definitions }

// Lookup returns the definition of a kind, or nil.
func Lookup(name Name) *Definition {
	for _, d := range definitions {
		if d.Kind == name {
			return d
		}
	}
	return nil
}

// Of returns the traits of a kind. What is not a stage, such as a loop's round
// in the view of a run, has none.
func Of(name Name) Traits {
	if d := Lookup(name); d != nil {
		return d.traits
	}
	return Traits{}
}

// Where returns the names of the kinds whose traits pass the test.
func Where(test func(Traits) bool) []Name {
	var names []Name
	for _, d := range definitions {
		if test(d.traits) {
			names = append(names, d.Kind)
		}
	}
	return names
}
