// Package argv reads a command line as the programs in it would, to tell which
// words are run as code.
//
// A [Reader] is a state of an automaton over words. For example:
//
//	timeout   60     sh        -c     "echo $1"   sh     VALUE
//	Program   Data   Program   Data   Script      Data   Data
//
// A word's text may be only partly known, so a step can lead to several states, and the caller
// keeps them all. An interpreter is recognised at any position, since any program may be a
// wrapper: `docker run image sh -c ...`.
package argv

import (
	"slices"
	"strings"
)

// A Word is as much of an argument as is known before the run.
type Word struct {
	Text    string
	Partial bool // more follows Text
}

// A Role is what a word is to the command.
type Role int

// The roles.
const (
	Data    Role = iota
	Program      // the name of what is run
	Script       // source code for an interpreter
)

// A Reader has read the first words of a command. The zero Reader has read none.
type Reader struct {
	expects     expectation
	wrapper     *wrapper
	interpreter *interpreter

	scriptFlag  bool   // a shell has been given -c
	stdinIsData bool   // whatever follows, standard input is no script
	placeholder string // what xargs replaces with a line of standard input
}

type expectation int

const (
	program      expectation = iota // or, after a wrapper, one of its options
	wrapperValue                    // of a wrapper's option
	placeholder                     // of xargs -I
	argument                        // of a program about which nothing is known
	option                          // of an interpreter
	optionValue
	script
	moreScript // all the remaining words are joined into the script
	data       // all the remaining words are the script's arguments
	piped      // likewise, and standard input is, or gets into, the script
)

// Interpreter names the program whose script is being read.
func (r Reader) Interpreter() string { return r.interpreter.name }

// RunsStdin reports whether a command that ends here runs its standard input.
func (r Reader) RunsStdin() bool {
	return r.expects == piped || r.expects == option && r.interpreter.stdin && !r.scriptFlag && !r.stdinIsData
}

// Next reads one word.
func (r Reader) Next(w Word) (Role, []Reader) {
	switch r.expects {
	case program:
		return r.program(w)
	case wrapperValue:
		return Data, r.then(program)
	case placeholder:
		r.placeholder = w.Text
		return Data, r.then(program)
	case argument:
		return Data, append(r.enter(w), r)
	case option:
		return r.option(w)
	case optionValue:
		return Data, r.then(option)
	case script:
		return Script, r.afterScript(w)
	case moreScript:
		return Script, r.then(moreScript)
	}
	return Data, []Reader{r}
}

func (r Reader) then(e expectation) []Reader {
	r.expects = e
	return []Reader{r}
}

func (r Reader) program(w Word) (Role, []Reader) {
	if r.wrapper != nil {
		if role, next := r.wrapperOption(w); next != nil {
			return role, next
		}
	}
	name := programName(w)
	r.wrapper = wrapperNamed(name)
	if r.wrapper != nil {
		r.stdinIsData = r.stdinIsData || name == "xargs"
		return Program, r.then(program)
	}
	if next := r.enter(w); next != nil {
		return Program, next
	}
	r.stdinIsData = r.stdinIsData || !slices.Contains([]string{"docker", "podman", "kubectl"}, name)
	if w.Partial { // it may be a shell
		return Program, append(r.enter(Word{Text: "sh"}), r.then(argument)...)
	}
	return Program, r.then(argument)
}

// wrapperOption returns no readers if the word is the wrapped program.
func (r Reader) wrapperOption(w Word) (Role, []Reader) {
	switch name := r.wrapper.name; {
	case name == "env" && (strings.HasPrefix(w.Text, "-S") || strings.HasPrefix(w.Text, "--split-string")):
		r.interpreter = &splitString
		if w.Partial {
			return Script, r.then(data)
		}
		return Data, r.then(script)
	case name == "xargs" && w == Word{Text: "-I"}:
		return Data, r.then(placeholder)
	case name == "xargs" && strings.HasPrefix(w.Text, "-I"):
		r.placeholder = w.Text[2:]
	case !w.Partial && slices.Contains(strings.Fields(r.wrapper.valued), w.Text):
		return Data, r.then(wrapperValue)
	case strings.HasPrefix(w.Text, "-"), strings.Contains(w.Text, "="), strings.IndexAny(w.Text, "0123456789") == 0:
	default:
		return Data, nil
	}
	return Data, r.then(program)
}

// enter starts on the options of the interpreter that the word names, if any.
func (r Reader) enter(w Word) []Reader {
	r.interpreter = interpreterNamed(programName(w))
	if r.interpreter == nil {
		return nil
	}
	return r.then(option)
}

func (r Reader) option(w Word) (Role, []Reader) {
	in := r.interpreter
	switch kind, joined := in.classify(w); {
	case kind == scriptOption && in.shell:
		r.scriptFlag = true
		if _, takesValue := cluster(w.Text, in.valued); takesValue { // as in -ceo pipefail
			return Data, r.then(optionValue)
		}
	case kind == scriptOption && joined:
		return Script, r.afterScript(w)
	case kind == scriptOption:
		return Data, r.then(script)
	case kind == valuedOption && !joined:
		return Data, r.then(optionValue)
	case kind == stdinOption && !r.scriptFlag && !r.stdinIsData:
		return Data, r.then(piped)
	case kind == fileOption:
		return Data, r.then(data)
	case kind == operand:
		return r.operand(w)
	}
	return Data, r.then(option)
}

func (r Reader) operand(w Word) (Role, []Reader) {
	switch {
	case r.scriptFlag || r.interpreter.operandIsScript:
		return Script, r.afterScript(w)
	case r.interpreter.name == "ssh": // the word is the host
		return Data, r.then(moreScript)
	case w == Word{Partial: true}: // it may be an option after all
		r.stdinIsData = true
		return Data, r.then(option)
	}
	r.stdinIsData = true // the word is a script's file, which may be a wrapper
	return Data, r.then(argument)
}

func (r Reader) afterScript(w Word) []Reader {
	r.stdinIsData = true
	switch {
	case r.placeholder != "" && strings.Contains(w.Text, r.placeholder):
		return r.then(piped)
	case r.interpreter.joinsRest:
		return r.then(moreScript)
	case r.interpreter.repeats:
		return r.then(option)
	}
	return r.then(data)
}

// programName reduces "/usr/bin/python3.12" to "python". It is "" if unknown.
func programName(w Word) string {
	if w.Partial {
		return ""
	}
	base := strings.ToLower(w.Text[strings.LastIndexAny(w.Text, `/\`)+1:])
	return strings.TrimRight(strings.TrimSuffix(base, ".exe"), "0123456789.")
}
