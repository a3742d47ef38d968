// Package argv reads a command line as the programs in it would, to tell which
// words are run as code.
//
// A [Reader] is a state of an automaton over words. For example:
//
//	timeout   60     sh        -c     "echo $1"   sh     VALUE
//	Program   Data   Program   Data   Script      Data   Data
//
// A word's text may be only partly known, so a step can lead to several states, and the caller
// keeps them all.
//
// Two tables describe programs: interpreters, and tools that run commands. A program in neither
// may be a wrapper, so an argument of it that spells an interpreter starts a second reading.
// That reading is a guess, and its [Use] is certain only if the words around it support it:
//
//	./wrap.sh sh             runs its standard input
//	./format.sh python       may, since python is also the name of a language
//	./post.sh --label sh     does not
package argv

import (
	"slices"
	"strings"
)

// A Word is as much of an argument as is known before the run.
type Word struct {
	Text    string
	Partial bool // more follows Text
	List    bool // it stands for any number of words from a stage

	HasModelText  bool // a model writes part of it
	ModelMayStart bool // a model writes its first character, so it may be an option
}

// A Role is what a word is to the command.
type Role int

// The roles, from harmless to worst.
const (
	Data    Role = iota
	Option       // it may be an option or assignment that contains code
	Program      // the name of what is run
	Script       // source code, or a command line for a shell
)

// A Channel is a safe way to give a value to a script.
type Channel int

// The channels. Each but the last two also allows the environment.
const (
	Environment   Channel = iota
	ShellArgument         // after the script and a word for $0
	Argument              // after the script
	AfterDashes           // after the script and "--", since options may follow a script
	MakeRecipe            // the environment, read by the recipe's shell and not by make
	Stdin                 // the script runs on another machine
	OtherProgram          // a script for sed can read no value
)

// A Use is what a command does with a word or with its standard input.
type Use struct {
	Role    Role
	Certain bool    // otherwise it depends on what the command line does not show
	By      string  // the program that runs it
	Channel Channel // for a Script

	// Routine means that plans commonly give trusted text in this way, as in `make PKG=x`.
	Routine bool
}

// Worse returns the use that matters more: a certain one, and then that with the worse role.
func Worse(a, b Use) Use {
	switch {
	case a.Role == Data:
		return b
	case b.Role == Data:
		return a
	case a.Certain != b.Certain && b.Certain:
		return b
	case a.Certain == b.Certain && b.Role > a.Role:
		return b
	case a.Certain == b.Certain && b.Role == a.Role && a.Routine && !b.Routine:
		return b
	}
	return a
}

// A Reader has read the first words of a command.
type Reader struct {
	expects expectation
	context
	invocation
}

// A context is what a wrapper passes on to the program that it runs.
type context struct {
	guessed bool // the program's name was an argument of one that may not be a wrapper
	doubt   doubt
	routine bool // it is run by a tool that is not among strictTools

	stdin        Word
	stdinUse     Use    // so far
	stdinIsData  bool   // whatever follows, no interpreter gets standard input as its script
	appendsStdin bool   // xargs adds standard input to the arguments
	placeholder  string // or puts it in place of this text
	inFindExec   bool   // ";" or "+" ends the command
}

// An invocation is the state of the program whose arguments are being read.
type invocation struct {
	tool        *tool
	interpreter *interpreter

	unnamed      bool // only the run knows the program, which may be a shell
	scriptFlag   bool // a shell has been given -c, or sudo -s
	hasScript    bool
	optionsEnded bool
	parsesOnly   bool // an interpreter checks the syntax and runs nothing
	afterUnknown bool // an interpreter had a word that may be its script's file
	lostTrack    bool // a wrapper had an option that may or may not take a value
	operands     int  // up to one more than the tool skips
	previous     precedingWord
}

// A doubt is a reason to think that a guessed program's name is an ordinary argument.
type doubt int

const (
	noDoubt doubt = iota
	languageName
	maybeOptionValue
)

type expectation int

const (
	program expectation = iota
	data                // all the remaining words

	toolArgument
	toolValue // of an option
	toolScript
	toolFile // that holds the script
	setting  // NAME=VALUE
	placeholder
	entrypoint
	image // of a container whose entrypoint is an interpreter

	option // of an interpreter
	optionValue
	script
	scriptFile
	moreScript // all the remaining words are joined into the script
)

// Start returns a reader of a command with the given standard input.
func Start(stdin Word) Reader { return Reader{context: context{stdin: stdin}} }

// Union adds to a the readers of b that it lacks.
func Union(a, b []Reader) []Reader {
	for _, r := range b {
		if !slices.Contains(a, r) {
			a = append(a, r)
		}
	}
	return a
}

// Next reads one word, or a list of at least one.
func (r Reader) Next(w Word) (Use, []Reader) {
	use, readers := r.substitute(w)
	for i := 0; w.List && i < len(readers); i++ { // until no new state appears
		later, next := readers[i].substitute(w)
		use = Worse(use, later)
		readers = Union(readers, next)
	}
	return use, readers
}

// Stdin returns what a command that ends here does with its standard input.
func (r Reader) Stdin() Use {
	var use Use
	switch {
	case r.appendsStdin && r.placeholder == "" && !r.inXargsOptions():
		words := r.stdin
		words.List = true
		use, _ = r.Next(words)
		use.Routine = true
	case r.stdinIsData:
	case r.expects == option && r.interpreter.stdin && !r.scriptFlag:
		use = r.stdinScript()
	case r.expects == toolArgument && r.startsShell():
		use = r.toolScript()
		use.Certain = !r.guessed
		use.Routine = true
	}
	return Worse(r.stdinUse, use)
}

// substitute reads a word in which xargs may replace its placeholder.
func (r Reader) substitute(w Word) (Use, []Reader) {
	before, _, found := strings.Cut(w.Text, r.placeholder)
	if r.placeholder == "" || !found || r.inXargsOptions() && strings.HasPrefix(w.Text, "-") {
		return r.step(w)
	}
	replaced := Word{Text: before, Partial: true, HasModelText: r.stdin.HasModelText}
	replaced.ModelMayStart = r.stdin.ModelMayStart && before == ""
	stdinUse, _ := r.step(replaced)
	r.stdinUse = Worse(r.stdinUse, stdinUse)
	return r.step(w)
}

func (r Reader) step(w Word) (Use, []Reader) {
	if r.inFindExec && (w == Word{Text: ";"} || w == Word{Text: "+"}) {
		return Use{}, r.then(data)
	}
	switch r.expects {
	case program:
		return r.program(w)
	case data:
		return Use{}, r.then(data)
	case option, optionValue, script, scriptFile, moreScript:
		return r.interpreterStep(w)
	default:
		return r.toolStep(w)
	}
}

func (r Reader) then(e expectation) []Reader {
	r.expects = e
	return []Reader{r}
}

func (r Reader) program(w Word) (Use, []Reader) {
	use := Use{Role: Program, Certain: true, Routine: r.routine}
	name := programName(w)
	if t := toolNamed(name); t != nil {
		return use, r.enterTool(t)
	}
	if in := interpreterNamed(name); in != nil {
		return use, r.enterInterpreter(in)
	}
	next := r.enterTool(&unknownTool)
	if w.Partial {
		r.invocation = invocation{interpreter: interpreterNamed("sh"), unnamed: true}
		r.stdinIsData = true
		next = append(next, r.then(option)...)
	}
	return use, next
}

// programName reduces "/usr/bin/python3.12" to "python". It is "" if unknown.
func programName(w Word) string {
	if w.Partial {
		return ""
	}
	base := strings.ToLower(w.Text[strings.LastIndexAny(w.Text, `/\`)+1:])
	return strings.TrimRight(strings.TrimSuffix(base, ".exe"), "0123456789.")
}

// namesStdin reports whether the word, as a file's name, means standard input.
func namesStdin(w Word) bool {
	return !w.Partial && listed("- /dev/stdin /dev/fd/0 /proc/self/fd/0", w.Text)
}
