package argv

import (
	"slices"
	"strings"
)

// A wrapper runs the program that follows its own options.
type wrapper struct {
	name   string
	valued string // the options that take the next word
}

var wrappers = []wrapper{
	{"env", "-u --unset -C --chdir"},
	{"sudo", "-u --user -g --group -C -D -h -p -R -T -U"},
	{"doas", "-u -C"},
	{"xargs", "-a -d -E -L -n -P -s"},
	{"timeout", "-k --kill-after -s --signal"},
	{"nice", "-n"},
	{"ionice", "-c -n"},
	{"stdbuf", "-i -o -e"},
	{"time", "-f -o"},
	{"nohup", ""},
	{"setsid", ""},
	{"busybox", ""},
}

func wrapperNamed(name string) *wrapper {
	if i := slices.IndexFunc(wrappers, func(w wrapper) bool { return w.name == name }); i >= 0 {
		return &wrappers[i]
	}
	return nil
}

// An interpreter runs source code from its command line. Its lists are
// separated by spaces.
type interpreter struct {
	name    string
	aliases string
	script  string // the options that give a script
	valued  string // the other options that take a value
	file    string // the options after which no script can come

	stdin           bool // given no script and no file, it runs standard input
	shell           bool // a script option takes no value, but makes the first operand the script
	operandIsScript bool // even without an option
	repeats         bool // it takes several scripts
	joinsRest       bool // the words after the script are part of it
	windows         bool // options are words in any case, which may be cut short
}

var splitString = interpreter{name: "env -S"}

var interpreters = []interpreter{
	{
		name: "a shell", aliases: "sh bash zsh dash ksh ash mksh csh tcsh", script: "-c",
		valued: "-o +o -O +O --rcfile --init-file", stdin: true, shell: true,
	},
	{name: "fish", script: "-c --command -C --init-command", stdin: true, repeats: true},
	{name: "python", aliases: "pypy py", script: "-c", valued: "-W -X", file: "-m", stdin: true},
	{
		name: "node", aliases: "nodejs bun", script: "-e --eval -p --print -pe",
		valued: "-r --require --import --loader --input-type", file: "--test", stdin: true, repeats: true,
	},
	{name: "deno", script: "eval"},
	{name: "perl", script: "-e -E", valued: "-I -M -m", stdin: true, repeats: true},
	{name: "ruby", script: "-e", valued: "-I -r -C", stdin: true, repeats: true},
	{name: "php", script: "-r -B -R -E", valued: "-d -c", file: "-f", stdin: true},
	{name: "lua", aliases: "luajit osascript rscript", script: "-e", valued: "-l", stdin: true, repeats: true},
	{name: "awk", aliases: "gawk mawk", valued: "-F -v", file: "-f", operandIsScript: true},
	{name: "su", aliases: "runuser", script: "-c --command", valued: "-s -g -l -u"},
	{name: "ssh", valued: "-b -c -D -E -e -F -i -J -L -l -m -o -p -R -S -W"},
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

func listed(list, word string) bool {
	return word != "" && strings.Contains(" "+list+" ", " "+word+" ")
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
	if !w.Partial && in.stdin && (w.Text == "-" || w.Text == "/dev/stdin") {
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
			kind, first = options.kind, end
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
	if name, _, _ := strings.Cut(word, "="); listed(list, name) {
		return len(name), true
	}
	return cluster(word, list)
}

// cluster finds one of the listed options among the letters of a word such as -euc.
func cluster(word, list string) (end int, ok bool) {
	if !strings.HasPrefix(word, "-") || strings.HasPrefix(word, "--") {
		return 0, false
	}
	for i := 1; i < len(word) && word[i] != ' '; i++ {
		if listed(list, "-"+word[i:i+1]) {
			return i + 1, true
		}
	}
	return 0, false
}
