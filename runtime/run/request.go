package run

import (
	"context"

	"dzplan/compiler/ir"
)

// A Start asks a host for a new run. The caller has linted the program with
// these settings.
type Start struct {
	Program  *ir.Program
	Origin   Origin
	Settings Settings // the host makes up an ID if there is none
	Mock     *Script  // scripted replies in place of models
	Audience
}

// A Resume asks a host to continue a run.
type Resume struct {
	ID      string
	Changes Changes

	// Program, if set, takes the place of the pinned one. Unless Replan is set
	// too, it must have the same digest.
	Program *ir.Program
	Origin  Origin // of Program, with Replan
	Replan  bool

	Mock *Script // replaces the pinned script of a run that has one
	Audience
}

// An Origin says where a plan was compiled, so that a later command can find
// its source and its dzplan.hcl from any directory.
type Origin struct {
	Dir  string `json:"dir,omitempty"`  // the working directory, from the project root; source ranges are relative to it
	Plan string `json:"plan,omitempty"` // as it was named there
}

// A Script is the source of a file of scripted replies.
type Script struct {
	Name   string `json:"name"`
	Source []byte `json:"source"`
}

// An Audience watches an invocation and answers its questions. Either part may be nil.
type Audience struct {
	Observer Observer

	// Ask asks a person a pause's question, one question at a time, and must
	// return when ctx ends. After an error, or an answer that does not fit the
	// hold's type, it is not called again and the run pauses when it has to.
	// If the plan reads the pause's comment, a question with IsComment follows.
	Ask func(ctx context.Context, question Hold) (answer string, err error)

	// By names the person whom Ask asks.
	By string
}
