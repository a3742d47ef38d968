package argv

import "strings"

// A precedingWord is what the last word suggests about the next.
type precedingWord int

const (
	anOperand    precedingWord = iota
	anOption                   // which may take a value
	aNameOption                // such as --label, whose value is no program
	aCommandMark               // such as -- or exec
)

func precedes(w Word) precedingWord {
	switch {
	case listed(commandMarks, w.Text):
		return aCommandMark
	case w.Partial || !strings.HasPrefix(w.Text, "-") || strings.Contains(w.Text, "="):
		return anOperand
	case listed(nameOptions, w.Text):
		return aNameOption
	}
	return anOption
}

func (r Reader) enterTool(t *tool) []Reader {
	r.invocation = invocation{tool: t}
	r.routine = r.routine || !t.isStrict()
	if t.name == "xargs" {
		r.appendsStdin = !r.stdinIsData
		r.stdinIsData = true
	}
	return r.then(toolArgument)
}

func (r Reader) inXargsOptions() bool { return r.tool != nil && r.tool.name == "xargs" }

// startsShell reports whether a tool that gets no further word starts a shell on standard input.
func (r Reader) startsShell() bool {
	t := r.tool
	hasCommand := r.hasScript || t.operands != plainData && r.operands > t.skips
	return (t.defaultShell || r.scriptFlag) && !hasCommand && r.operands >= t.skips
}

func (r Reader) toolScript() Use {
	return Use{Role: Script, Certain: true, By: r.tool.name, Channel: r.tool.channel, Routine: !r.tool.isStrict()}
}

func (r Reader) toolStep(w Word) (Use, []Reader) {
	switch r.expects {
	case toolArgument:
		return r.toolArgument(w)
	case entrypoint:
		if in := interpreterNamed(programName(w)); in != nil {
			r.interpreter = in
			return Use{}, r.then(image)
		}
		return Use{Role: Program, Certain: true, Routine: true}, r.then(toolArgument)
	case image:
		next := r.then(image)
		if !strings.HasPrefix(w.Text, "-") {
			r.guessed = true // the word may be an option's value
			next = append(next, r.enterInterpreter(r.interpreter)...)
		}
		return Use{}, next
	default:
		return r.toolValue(w)
	}
}

// toolValue reads the value of an option.
func (r Reader) toolValue(w Word) (Use, []Reader) {
	var use Use
	switch r.expects {
	case toolScript:
		use = r.toolScript()
		r.hasScript = true
		if r.tool.operands == firstIsScript {
			use = r.textScript(w)
		}
	case toolFile:
		r.hasScript = true
		if namesStdin(w) && !r.stdinIsData {
			r.stdinUse = r.toolScript()
		}
	case setting:
		name, _, complete := strings.Cut(strings.Replace(w.Text, " ", "=", 1), "=")
		if complete && isCommandSetting(name) {
			use = r.toolScript()
		} else if !complete && w.ModelMayStart {
			use = Use{Role: Option, Certain: true, By: r.tool.name}
		}
	case placeholder:
		r.placeholder = w.Text
	default:
	}
	r.previous = anOperand
	return use, r.then(toolArgument)
}

// textScript is the use of a script for sed, of which only some versions can run a command.
func (r Reader) textScript(w Word) Use {
	if !w.HasModelText {
		return Use{}
	}
	return Use{Role: Option, By: r.tool.name, Channel: OtherProgram}
}

func (r Reader) toolArgument(w Word) (Use, []Reader) {
	t := r.tool
	previous := r.previous
	r.previous = precedes(w)
	switch {
	case !w.Partial && listed(t.command, w.Text):
		return Use{}, r.commandFollows()
	case r.optionsEnded || !strings.HasPrefix(w.Text, "-"):
		return r.toolOperand(w, previous)
	case w == Word{Text: "--"}:
		r.optionsEnded = t.operands != mayBeCommand
		return Use{}, r.then(toolArgument)
	case r.guessed && t.name == "ssh" && strings.HasPrefix(w.Text, "--"): // it has no long options
		return Use{}, nil
	}
	return r.toolOption(w)
}

// commandFollows reads an option such as find's -exec.
func (r Reader) commandFollows() []Reader {
	if r.tool.name != "find" {
		return r.then(program)
	}
	rest := r.then(toolArgument)
	r.inFindExec = true
	return append(rest, r.then(program)...)
}

func (r Reader) toolOption(w Word) (Use, []Reader) {
	t := r.tool
	expects, value, joined := t.classify(w)
	switch {
	case joined:
		r.expects = expects
		return r.toolStep(value)
	case expects != toolArgument:
		return Use{}, r.then(expects)
	case t.name == "xargs" && listed("-i --replace", w.Text):
		r.placeholder = "{}"
	case t.moreOptions && r.previous != anOperand:
		r.lostTrack = true
	}
	if _, ok := findOption(w.Text, t.shellOptions); ok {
		r.scriptFlag = true
	}
	return Use{}, r.then(toolArgument)
}

func (r Reader) toolOperand(w Word, previous precedingWord) (Use, []Reader) {
	t := r.tool
	if r.operands == 0 && !w.Partial {
		if sub := toolNamed(t.name + " " + w.Text); sub != nil {
			return Use{}, r.enterTool(sub)
		}
	}
	if t.name == "git" && !w.ModelMayStart { // its own options end at the subcommand
		return Use{}, r.then(data)
	}
	position := r.operands
	r.operands = min(r.operands+1, t.skips+1)
	switch {
	case t.optionsFirst && previous == anOperand:
		return r.possibleToolOption(w, previous), r.enterTool(&unknownTool)
	case t.operands == mayBeCommand:
		return Use{}, append(r.then(toolArgument), r.guess(w, previous)...)
	case r.lostTrack: // from here on, the options may be those of the wrapped program
		return Use{}, append(r.enterTool(&unknownWrapper), r.guess(w, previous)...)
	case position < t.skips && r.guessed && w.HasModelText: // no host's name, so no ssh
		return Use{}, nil
	case position < t.skips:
		return r.possibleToolOption(w, previous), r.then(toolArgument)
	}
	switch t.operands {
	case command:
		if strings.Contains(w.Text, "=") { // a variable, as for env and sudo
			r.operands = position
			return Use{}, r.then(toolArgument)
		}
		return r.program(w)
	case commandLine:
		return r.commandLine(w, position == t.skips)
	case firstIsScript:
		if position == 0 && !r.hasScript {
			return r.textScript(w), r.then(toolArgument)
		}
	case makeGoals:
		return r.makeGoal(w), r.then(toolArgument)
	case nameThenValue:
		if !w.Partial && isCommandSetting(w.Text) {
			return Use{}, r.then(toolScript)
		}
	default:
	}
	return r.possibleToolOption(w, previous), r.then(toolArgument)
}

// possibleToolOption is the use of an operand that a model could turn into an option that takes a command.
func (r Reader) possibleToolOption(w Word, previous precedingWord) Use {
	t := r.tool
	isValue := previous == anOption || previous == aNameOption
	takesCommands := (t.script != "" || t.setting != "") && !t.isWrapper()
	if !w.ModelMayStart || !takesCommands || r.guessed || r.optionsEnded || isValue {
		return Use{}
	}
	return Use{Role: Option, Certain: t.runsAnyOption, By: t.name}
}

// makeGoal is the use of an operand of make, which expands $(shell ...) in any word that has "=".
func (r Reader) makeGoal(w Word) Use {
	switch {
	case strings.Contains(w.Text, "="):
		use := r.toolScript()
		use.Certain = r.doubt == noDoubt
		return use
	case w.HasModelText && !r.guessed:
		return Use{Role: Option, Certain: true, By: r.tool.name, Channel: MakeRecipe}
	}
	return Use{}
}

// commandLine reads a word that the tool gives to a shell.
func (r Reader) commandLine(w Word, first bool) (Use, []Reader) {
	if r.tool.name == "parallel" && strings.HasPrefix(w.Text, ":::") && !first {
		return Use{}, r.then(data) // it quotes the words that follow
	}
	use := r.toolScript()
	use.Certain = r.doubt == noDoubt
	r.optionsEnded = !r.tool.optionsAnywhere
	next := r.then(toolArgument)
	if first && !w.Partial { // the command may itself run standard input, as in `ssh host bash -s`
		inner := r.then(program)
		for _, text := range strings.Fields(w.Text) {
			inner = stepAll(inner, Word{Text: text})
		}
		next = Union(next, inner)
	}
	return use, next
}

func stepAll(readers []Reader, w Word) []Reader {
	var after []Reader
	for _, r := range readers {
		_, next := r.step(w)
		after = Union(after, next)
	}
	return after
}

// guess starts a reading in which the word is the program that an unknown wrapper runs.
func (r Reader) guess(w Word, previous precedingWord) []Reader {
	if previous == aNameOption {
		return nil
	}
	switch {
	case r.tool.isWrapper() || previous == aCommandMark:
	case previous == anOption:
		r.doubt = maybeOptionValue
	case listed(languageNames, strings.ToLower(w.Text)):
		r.doubt = max(r.doubt, languageName)
	}
	r.guessed = true
	name := programName(w)
	if listed(guessedTools, name) {
		return r.enterTool(toolNamed(name))
	}
	if in := interpreterNamed(name); in != nil {
		return r.enterInterpreter(in)
	}
	return nil
}
