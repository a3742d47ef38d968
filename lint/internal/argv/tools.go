package argv

import (
	"slices"
	"strings"
)

// A tool is a program, or a subcommand of one, that is not an interpreter. Its lists are
// separated by spaces.
type tool struct {
	name    string // such as "git rebase"
	aliases string // for its last word

	script       string // the options whose value is a command line
	file         string // the options whose value is a file of commands
	setting      string // the options whose value is NAME=VALUE; see isCommandSetting
	command      string // the options that a program and its arguments follow
	entrypoint   string // the options whose value is a container's program
	placeholder  string // the options whose value is replaced with standard input
	valued       string // the other options that take a value
	shellOptions string // the options that start a shell

	operands operandKind
	skips    int // how many operands come before those
	channel  Channel

	moreOptions     bool // it has options that take a value and are not listed
	wraps           bool // some later operand is the program
	defaultShell    bool // given no command, it runs standard input in a shell
	optionsAnywhere bool // options may follow a command line
	optionsFirst    bool // the words after its first operand belong to another program
	runsAnyOption   bool // an option in place of an operand is enough to run a command here
}

type operandKind int

const (
	mayBeCommand  operandKind = iota // any of them may be a program to run
	plainData                        // none is run
	command                          // a program and its arguments
	commandLine                      // text for a shell
	firstIsScript                    // unless an option gave one
	makeGoals                        // targets and assignments
	nameThenValue                    // a setting
)

var (
	unknownTool    = tool{name: "an unknown program"}
	unknownWrapper = tool{name: "a wrapper", wraps: true}
)

// guessedTools are recognised among the arguments of an unknown program. The names of the
// others, such as watch and script, are too common as ordinary words.
const guessedTools = "git make gmake ssh su runuser xargs flock rsync tar npx nix-shell hyperfine"

// strictTools do little but run what they are given, so no use of them is [Use.Routine].
const strictTools = "env sudo doas xargs timeout nice ionice stdbuf time nohup su ssh docker kubectl"

// nameOptions take a value that names something other than a program, in any tool that has them.
const nameOptions = "--label --labels --add-label --remove-label --lang --language --lexer --syntax --type --kind " +
	"--name --title --tag --tags --topic --scope --category --component --format --protocol --transport " +
	"--template --branch --channel --message --query --filter --ext --extension"

// commandMarks commonly come just before the command that a wrapper runs.
const commandMarks = "-- run exec"

const (
	sshValued    = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -P -p -Q -R -S -W -w"
	dockerValued = "-c --context -H --host --config -l --log-level"
	execValued   = "-e --env --env-file -u --user -w --workdir --detach-keys --index"
)

var tools = []tool{
	// Wrappers.
	{name: "env", script: "-S --split-string", valued: "-u --unset -C --chdir", operands: command},
	{
		name: "sudo", valued: "-u --user -g --group -C -D --chdir -h -p --prompt -R -T -U",
		shellOptions: "-s --shell -i --login", operands: command,
	},
	{name: "doas", valued: "-u -C", shellOptions: "-s", operands: command},
	{
		name: "xargs", placeholder: "-I -J", operands: command,
		valued: "-a --arg-file -d --delimiter -E -L -n --max-args -P --max-procs -s --max-chars",
	},
	{name: "timeout", aliases: "gtimeout", valued: "-k --kill-after -s --signal", operands: command, skips: 1},
	{name: "nice", valued: "-n --adjustment", operands: command},
	{name: "ionice", valued: "-c --class -n --classdata -p", operands: command},
	{name: "stdbuf", valued: "-i -o -e", operands: command},
	{name: "time", valued: "-f --format -o --output", operands: command},
	{name: "nohup", aliases: "setsid busybox chronic unbuffer", operands: command},
	{name: "taskset", aliases: "chrt gosu su-exec", operands: command, skips: 1},
	{name: "flock", script: "-c --command", valued: "-w --wait --timeout -E", operands: command, skips: 1},
	{name: "chroot", valued: "--userspec --groups", operands: command, skips: 1, defaultShell: true},
	{name: "unshare", aliases: "nsenter fakeroot firejail", operands: command, moreOptions: true, defaultShell: true},
	{
		name: "strace", operands: command, moreOptions: true,
		aliases: "ltrace valgrind bwrap setpriv prlimit numactl systemd-run xvfb-run sshpass caffeinate tini dumb-init",
	},
	{
		name: "su", aliases: "runuser", script: "-c --command", command: "--", valued: "-s -g -G -u",
		operands: plainData, defaultShell: true,
	},
	{name: "script", script: "-c --command"},
	{name: "at", aliases: "batch", file: "-f", operands: plainData, defaultShell: true},
	{name: "ssh", setting: "-o", valued: sshValued, operands: commandLine, skips: 1, defaultShell: true, channel: Stdin},
	{name: "watch", valued: "-n --interval", command: "-x --exec", operands: commandLine},
	{
		name: "parallel", operands: commandLine, defaultShell: true,
		valued: "-j --jobs -P -n -N -a --arg-file -S -I -d --colsep --halt --joblog --results --timeout --delay --retries",
	},
	{name: "find", command: "-exec -execdir -ok -okdir", operands: plainData},
	{name: "fd", command: "-x --exec -X --exec-batch", operands: plainData},

	// Containers.
	{name: "docker", aliases: "podman nerdctl", valued: dockerValued, wraps: true},
	{name: "docker run", entrypoint: "--entrypoint", wraps: true},
	{name: "docker exec", valued: execValued, operands: command, skips: 1},
	{name: "docker compose", valued: "-f --file -p --project-name --profile --env-file", wraps: true},
	{name: "docker compose run", entrypoint: "--entrypoint", wraps: true},
	{name: "docker compose exec", valued: execValued, operands: command, skips: 1},
	{name: "kubectl", valued: "-n --namespace --context --kubeconfig", wraps: true},
	{name: "kubectl exec", command: "--", wraps: true},

	// Version control.
	{name: "git", setting: "-c", valued: "-C --git-dir --work-tree --namespace", operands: plainData, runsAnyOption: true},
	{name: "git rebase", script: "-x --exec", valued: "--onto -s -X -C -S", operands: plainData, runsAnyOption: true},
	{name: "git bisect", operands: plainData},
	{name: "git bisect run", operands: command},
	{name: "git submodule", operands: plainData},
	{name: "git submodule foreach", operands: commandLine},
	{name: "git config", valued: "-f --file", operands: nameThenValue},
	{name: "git difftool", script: "-x --extcmd", valued: "-t", operands: plainData},
	{name: "git grep", script: "--open-files-in-pager", valued: "-e -f", operands: plainData},
	{name: "git clone", script: "-u --upload-pack", setting: "-c --config", valued: "-b -o", operands: plainData},
	{name: "git fetch", aliases: "pull ls-remote", script: "--upload-pack", operands: plainData},
	{name: "git push", aliases: "archive", script: "--receive-pack --exec", operands: plainData},
	{
		name: "git filter-branch", operands: plainData,
		script: "--setup --env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter --tag-name-filter",
	},

	// Builds and packages.
	{
		name: "make", aliases: "gmake", script: "-E --eval", file: "-f --file --makefile",
		valued: "-C --directory -I --include-dir -o -W", operands: makeGoals, channel: MakeRecipe,
	},
	{name: "go"},
	{name: "go test", aliases: "build vet install", script: "-exec --exec -toolexec --toolexec -vettool", operands: plainData},
	{name: "go run", script: "-exec --exec -toolexec --toolexec", optionsFirst: true},
	{name: "cargo"},
	{name: "cargo watch", script: "-s --shell -x --exec", command: "--", valued: "-w -i", operands: plainData},
	{name: "npx", script: "-c --call", valued: "-p --package", operands: command, moreOptions: true},
	{name: "npm"},
	{name: "npm exec", aliases: "x", script: "-c --call", valued: "--package -w", operands: command, moreOptions: true},
	{name: "uv", aliases: "poetry pipenv pdm conda"},
	{name: "uv run", operands: command, moreOptions: true},
	{name: "bundle", aliases: "pnpm yarn"},
	{name: "bundle exec", operands: command, moreOptions: true},
	{name: "nix-shell", script: "--run --command", operands: plainData},
	{name: "nodemon", script: "-x --exec", valued: "-w -e -i", optionsFirst: true},
	{
		name: "hyperfine", script: "-p --prepare -s --setup -c --cleanup", operands: commandLine, optionsAnywhere: true,
		valued: "-w --warmup -r --runs -m --min-runs -M --max-runs -n --command-name -S --shell -u --time-unit " +
			"--export-json --export-csv --export-markdown --style --input --output",
	},

	// Files and text.
	{name: "tar", script: "-I --use-compress-program --to-command --checkpoint-action", valued: "-f -C -T -X", operands: plainData},
	{name: "rsync", script: "-e --rsh --rsync-path", valued: "-f -T", operands: plainData},
	{name: "scp", aliases: "sftp", setting: "-o", valued: "-i -P -F -J", operands: plainData},
	{name: "rg", script: "--pre", operands: plainData},
	{name: "sed", aliases: "gsed", script: "-e --expression", file: "-f --file", operands: firstIsScript},
	{
		name: "echo", operands: plainData,
		aliases: "printf cat tee grep egrep fgrep ag head tail sort uniq cut tr wc diff cmp patch jq yq ls mkdir touch rm cp mv " +
			"ln test which curl wget gh glab mail logger shellcheck shfmt pygmentize bat pandoc prettier " +
			"hub jira apt apt-get apk dnf brew pip",
	},
}

// toolNamed looks up a program, or the name of a tool followed by a subcommand.
func toolNamed(name string) *tool {
	cut := strings.LastIndex(name, " ") + 1
	parent := name[:cut]
	last := name[cut:]
	for i := range tools {
		t := &tools[i]
		own, ok := strings.CutPrefix(t.name, parent)
		if ok && !strings.Contains(own, " ") && (own == last || listed(t.aliases, last)) {
			return t
		}
	}
	return nil
}

func (t *tool) isStrict() bool {
	program, _, _ := strings.Cut(t.name, " ")
	return listed(strictTools, program)
}

func (t *tool) isWrapper() bool { return t.wraps || t.operands == command }

// classify says what the tool expects after an option, and returns the value if it is joined to
// the option, as in -xmake or --exec=make.
func (t *tool) classify(w Word) (expects expectation, value Word, joined bool) {
	expects = toolArgument
	first := len(w.Text) + 1
	for _, options := range []struct {
		expects expectation
		list    string
	}{
		{toolScript, t.script}, {toolFile, t.file}, {setting, t.setting},
		{entrypoint, t.entrypoint}, {placeholder, t.placeholder}, {toolValue, t.valued},
	} {
		// In -Xtheirs the earliest letter decides, and the rest is its value.
		if end, ok := findOption(w.Text, options.list); ok && end < first {
			expects = options.expects
			first = end
		}
	}
	if t.name == "xargs" { // these two take a value only if it is joined
		for _, prefix := range []string{"-i", "--replace="} {
			if len(w.Text) > len(prefix) && strings.HasPrefix(w.Text, prefix) {
				return placeholder, Word{Text: w.Text[len(prefix):]}, true
			}
		}
	}
	if expects == toolArgument {
		return expects, Word{}, false
	}
	value = w
	value.Text = strings.TrimPrefix(w.Text[first:], "=")
	return expects, value, w.Partial || first < len(w.Text)
}

// isCommandSetting reports whether git or ssh runs the value of the named setting.
func isCommandSetting(name string) bool {
	name = strings.ToLower(name)
	endings := []string{
		"command", ".cmd", ".editor", ".pager", ".helper", ".program", ".external", ".textconv", ".driver",
		".clean", ".smudge", ".process", ".fsmonitor", ".askpass", ".uploadpack", ".receivepack",
	}
	hasEnding := slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	return hasEnding || strings.HasPrefix(name, "alias.") || strings.HasPrefix(name, "pager.")
}
