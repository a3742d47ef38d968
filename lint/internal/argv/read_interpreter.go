package argv

import "strings"

func (r Reader) enterInterpreter(in *interpreter) []Reader {
	r.invocation = invocation{interpreter: in}
	return r.then(option)
}

func (r Reader) interpreterStep(w Word) (Use, []Reader) {
	switch r.expects {
	case optionValue:
		return Use{}, r.then(option)
	case script:
		if r.interpreter.windows && namesStdin(w) {
			return Use{}, r.runStdin()
		}
		return r.script(), r.afterScript()
	case scriptFile:
		if namesStdin(w) {
			return Use{}, r.runStdin()
		}
		return Use{}, r.then(data)
	case moreScript:
		return r.script(), r.then(moreScript)
	default:
		return r.interpreterOption(w)
	}
}

// script is the use of a word that an option marks as the script.
func (r Reader) script() Use {
	return Use{Role: Script, Certain: true, By: r.interpreter.name, Channel: r.interpreter.channel()}
}

// impliedScript is the use of a script that only the interpreter's name suggests.
func (r Reader) impliedScript() Use {
	use := r.script()
	use.Certain = r.doubt == noDoubt
	return use
}

// stdinScript is the use of standard input by an interpreter that has no other script.
func (r Reader) stdinScript() Use {
	use := r.impliedScript()
	use.Routine = r.routine
	return use
}

func (r Reader) runStdin() []Reader {
	if r.doubt == languageName { // `python -` is a command
		r.doubt = noDoubt
	}
	if !r.stdinIsData {
		r.stdinUse = r.stdinScript()
	}
	return r.then(data)
}

func (r Reader) interpreterOption(w Word) (Use, []Reader) {
	in := r.interpreter
	kind, joined := in.classify(w)
	if r.optionsEnded && !namesStdin(w) {
		kind = operand
	}
	switch {
	case kind == scriptOption && in.shell:
		r.scriptFlag = true
		if _, takesValue := cluster(w.Text, in.valued); takesValue { // as in -ceo pipefail
			return Use{}, r.then(optionValue)
		}
	case kind == scriptOption && joined:
		return r.script(), r.afterScript()
	case kind == scriptOption:
		return Use{}, r.then(script)
	case kind == valuedOption && !joined:
		return Use{}, r.then(optionValue)
	case kind == stdinOption && !r.scriptFlag && !r.hasScript:
		return Use{}, r.runStdin()
	case kind == fileOption && !joined:
		return Use{}, r.then(scriptFile)
	case kind == fileOption:
		return Use{}, r.then(data)
	case kind == operand:
		return r.interpreterOperand(w)
	case w == Word{Text: "--"}:
		r.optionsEnded = true
	case listed(in.syntaxOnly, w.Text):
		r.optionsEnded = !in.shell // a shell may still get -c
		r.parsesOnly = true
		r.stdinIsData = true
	case r.guessed && strings.HasPrefix(w.Text, "--") && !listed(commonLongOptions, w.Text):
		r.doubt = maybeOptionValue
	}
	return Use{}, r.then(option)
}

func (r Reader) interpreterOperand(w Word) (Use, []Reader) {
	switch {
	case r.scriptFlag:
		return r.script(), r.afterScript()
	case r.interpreter.operandIsScript && !r.hasScript:
		return r.impliedScript(), r.afterScript()
	case w.Partial && w.Text == "" && !r.optionsEnded:
		return r.possibleOption(w)
	case r.hasScript:
		return Use{}, r.then(data)
	}
	return Use{}, r.enterTool(&unknownTool) // the word is a script's file, which may be a wrapper
}

// possibleOption reads a word that is meant as a file or an argument, but may be an option.
func (r Reader) possibleOption(w Word) (Use, []Reader) {
	r.stdinIsData = true
	in := r.interpreter
	if r.unnamed || r.parsesOnly || !w.List && (r.guessed || !w.ModelMayStart) {
		r.afterUnknown = true
		return Use{}, r.then(option)
	}
	if r.afterUnknown { // the earlier word was most likely the script's file
		return Use{}, r.then(option)
	}
	// A shell needs two words, since its script cannot be joined to -c.
	canHoldScript := w.List || !in.shell
	certain := canHoldScript && w.ModelMayStart && !r.hasScript && r.doubt == noDoubt
	use := Use{Role: Option, Certain: certain, By: in.name}
	if r.hasScript {
		use.Channel = AfterDashes
	}
	r.afterUnknown = true
	next := r.then(option)
	if in.shell && w.ModelMayStart && !w.List {
		r.scriptFlag = true
		next = append(next, r.then(option)...)
	}
	return use, next
}

func (r Reader) afterScript() []Reader {
	r.stdinIsData = true
	r.hasScript = true
	switch {
	case r.interpreter.joinsRest:
		return r.then(moreScript)
	case r.interpreter.repeats:
		return r.then(option)
	}
	return r.then(data)
}
