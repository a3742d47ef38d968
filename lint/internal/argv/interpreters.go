package argv

import "strings"

// An interpreter runs source code from its command line. Its lists are
// separated by spaces.
type interpreter struct {
	name    string
	aliases string
	script  string // the options that give a script
	valued  string // the other options that take a value
	file    string // the options after which no script can come

	syntaxOnly string // the options with which it only parses a file

	stdin           bool // given no script and no file, it runs standard input
	shell           bool // a script option takes no value, but makes the first operand the script
	operandIsScript bool // even without an option
	repeats         bool // it takes several scripts
	joinsRest       bool // the words after the script are part of it
	windows         bool // options are words in any case, which may be cut short
}

// languageNames are interpreters' names that are also common as labels and other arguments.
const languageNames = "python py node nodejs bun deno perl ruby php lua fish powershell cmd"

// commonLongOptions support the guess that the word before them is an interpreter.
const commonLongOptions = "--norc --noprofile --login --posix --no-rcs --no-warnings"

var interpreters = []interpreter{
	{
		name: "a shell", aliases: "sh bash zsh dash ksh ash mksh csh tcsh", script: "-c",
		valued: "-o +o -O +O --rcfile --init-file", syntaxOnly: "-n", stdin: true, shell: true,
	},
	{name: "fish", script: "-c --command -C --init-command", stdin: true, repeats: true},
	{name: "python", aliases: "pypy py", script: "-c", valued: "-W -X", file: "-m", stdin: true},
	{
		name: "node", aliases: "nodejs bun", script: "-e --eval -p --print -pe",
		valued: "-r --require --import --loader --input-type", file: "--test", syntaxOnly: "-c --check",
		stdin: true, repeats: true,
	},
	{name: "deno", script: "eval"},
	{name: "perl", script: "-e -E", valued: "-I -M -m", stdin: true, repeats: true},
	{name: "ruby", script: "-e", valued: "-I -r -C", syntaxOnly: "-c", stdin: true, repeats: true},
	{name: "php", script: "-r -B -R -E", valued: "-d -c", file: "-f", syntaxOnly: "-l", stdin: true},
	{name: "lua", aliases: "luajit osascript rscript", script: "-e", valued: "-l", stdin: true, repeats: true},
	{name: "awk", aliases: "gawk mawk nawk", valued: "-F -v", file: "-f", operandIsScript: true},
	{
		name: "pwsh", script: "-command -encodedcommand -ec", valued: "-executionpolicy -ep -workingdirectory -wd",
		file: "-file", stdin: true, joinsRest: true, windows: true,
	},
	{
		name: "powershell", script: "-command -encodedcommand -ec", valued: "-executionpolicy -ep", file: "-file",
		stdin: true, joinsRest: true, windows: true, operandIsScript: true,
	},
	{name: "cmd", script: "/c /k", stdin: true, joinsRest: true, windows: true},
}

func interpreterNamed(name string) *interpreter {
	for i, in := range interpreters {
		if in.name == name || listed(in.aliases, name) {
			return &interpreters[i]
		}
	}
	return nil
}

func (in *interpreter) channel() Channel {
	switch {
	case in.shell:
		return ShellArgument
	case in.joinsRest || in.operandIsScript:
		return Environment
	case in.repeats || in.name == "php":
		return AfterDashes
	}
	return Argument
}

type wordKind int

const (
	operand wordKind = iota
	plainOption
	scriptOption
	valuedOption
	fileOption
	stdinOption
)

// classify says what a word is among the interpreter's options, and whether the
// option's value is joined to it, as in -cprint(1) or --eval=1.
func (in *interpreter) classify(w Word) (kind wordKind, joined bool) {
	if in.stdin && namesStdin(w) {
		return stdinOption, false
	}
	kind = operand
	first := len(w.Text) + 1
	for _, options := range []struct {
		kind wordKind
		list string
	}{{scriptOption, in.script}, {fileOption, in.file}, {valuedOption, in.valued}} {
		// In -Mstrict the earliest letter decides, and the rest is its value.
		if end, ok := in.option(w.Text, options.list); ok && end < first && (kind != scriptOption || !in.shell) {
			kind = options.kind
			first = end
		}
	}
	if kind != operand {
		return kind, w.Partial || first < len(w.Text)
	}
	if _, ok := cluster(w.Text, "-s"); ok && in.shell {
		return stdinOption, false
	}
	if strings.HasPrefix(w.Text, "-") || in.shell && strings.HasPrefix(w.Text, "+") ||
		in.name == "cmd" && strings.HasPrefix(w.Text, "/") {
		return plainOption, false
	}
	return operand, false
}

// option finds one of the listed options in a word, and returns where it ends.
func (in *interpreter) option(word, list string) (end int, ok bool) {
	if in.windows {
		word = strings.ToLower(word)
		return len(word), len(word) > 1 && strings.Contains(" "+list, " "+word)
	}
	return findOption(word, list)
}
