package main

// Shell completion needs nothing from a command but its help: what to offer
// follows from the placeholder, such as PLAN, ID or STAGE, in its usage line or
// a flag's description. It compiles plans and reads runs, and starts neither.

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/lang/types"
	"dzplan/lint"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

type directive = cobra.ShellCompDirective

// addCompletion adds shell completion to cmd and the commands below it.
func addCompletion(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addCompletion(sub)
	}
	if !cmd.HasSubCommands() && cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, directive) {
			return complete(placeholderAt(cmd, len(args)), cmd, args, typed)
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal != "" {
			return // it takes no value
		}
		completeFlag := func(cmd *cobra.Command, args []string, typed string) ([]string, directive) {
			if flag.Name == "run-id" { // its ID is a new one
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			placeholder, _ := pflag.UnquoteUsage(flag)
			return complete(placeholder, cmd, args, typed)
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, completeFlag) // fails only if the flag has its own
	})
}

// placeholderAt returns the name that a usage line gives the nth argument.
func placeholderAt(cmd *cobra.Command, n int) string {
	usage, _, _ := strings.Cut(cmd.Use, " -")
	names := strings.Fields(usage)[1:]
	if n >= len(names) && strings.Contains(usage, "...") {
		n = len(names) - 1
	}
	if n >= len(names) {
		return ""
	}
	return strings.Trim(names[n], "[].")
}

// A completion gathers what may stand where a word is being typed.
type completion struct {
	cmd     *cobra.Command
	args    []string
	typed   string
	offered []string
	seen    map[string]bool
}

func complete(placeholder string, cmd *cobra.Command, args []string, typed string) ([]string, directive) {
	c := &completion{cmd: cmd, args: args, typed: typed, seen: map[string]bool{}}
	switch placeholder {
	case "PATH", "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "DIR":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "PLAN":
		c.plans()
		if c.offered == nil { // as for a path that leads elsewhere
			return []string{"hcl", "cue", "json"}, cobra.ShellCompDirectiveFilterFileExt
		}
	case "ID":
		c.runs()
	case "ADDR", "STAGE":
		c.stages()
	case "NAME=VALUE", "PAUSE=ANSWER":
		c.arguments(choices)
	case "NAME=PATH":
		c.arguments(func(*types.Type) []string { return c.files() })
	case "STAGE=ROUTE[,ROUTE]":
		c.overrides()
	}
	options := cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	for word := range c.seen {
		if strings.HasSuffix(word, "=") || strings.HasSuffix(word, "/") {
			options |= cobra.ShellCompDirectiveNoSpace
		}
	}
	return c.offered, options
}

// offer adds a word if it starts with what was typed and has no control character.
func (c *completion) offer(word, description string) {
	if strings.HasPrefix(word, c.typed) && !c.seen[word] && safetext.Line(word) == word {
		c.seen[word] = true
		c.offered = append(c.offered, humanize.Join("\t", word, safetext.Line(humanize.FirstLine(description))))
	}
}

// pair offers "name=", and once that is typed, what may follow it.
func (c *completion) pair(name, description string, values func() []string) {
	if !strings.HasPrefix(c.typed, name+"=") {
		c.offer(name+"=", description)
		return
	}
	for _, value := range values() {
		c.offer(name+"="+value, "")
	}
}

func (c *completion) plans() {
	for _, path := range cli.ProjectPlans(".") {
		c.offer(filepath.ToSlash(path), "")
	}
	for _, source := range stdlib.PlanSources() {
		c.offer(source, "built in")
	}
}

func (c *completion) runs() {
	const described = 10 // since each means reading a journal
	host := local.New(c.root(), local.Options{})
	ids, _ := host.List() // here and below, what cannot be read is not offered
	for _, id := range ids {
		description := ""
		if strings.HasPrefix(id, c.typed) && len(c.offered) < described {
			if v, err := host.Inspect(id); err == nil {
				description = v.Plan + ", " + string(v.Status)
			}
		}
		c.offer(id, description)
	}
}

// stages offers names, and addresses too once a container's name is typed.
func (c *completion) stages() {
	v := c.run()
	if v == nil {
		return
	}
	for s := range v.All() {
		if s.Kind != run.Round && s.Kind != run.Item {
			c.offer(s.Name, string(s.Kind))
		}
		if top := strings.IndexAny(string(s.Address), ".["); top >= 0 && len(c.typed) >= top {
			c.offer(string(s.Address), string(s.State))
		}
	}
}

// arguments offers the inputs and pauses of a plan, or the pauses at which a run waits.
func (c *completion) arguments(values func(*types.Type) []string) {
	add := func(name, description string, t *types.Type) {
		c.pair(name, humanize.Join(": ", t.String(), description), func() []string { return values(t) })
	}
	if v := c.run(); v != nil {
		for _, hold := range v.Holds {
			if hold.Reason == run.PlanPause {
				add(string(hold.Stage), hold.Detail, hold.Answer)
			}
		}
	} else if program := c.program(); program != nil {
		for _, in := range program.Plan.Inputs {
			if !in.Secret && in.Type != nil {
				add(in.Name, in.Description, in.Type)
			}
		}
		for _, pause := range lint.Check(program, lint.Options{}).Pauses {
			add(pause.Name, "answers the pause", pause.Answer)
		}
	}
}

func choices(t *types.Type) []string {
	if t.Kind == types.KindBool {
		return []string{"yes", "no"}
	}
	return t.Values
}

// files returns the paths that go on from what is typed after "=".
func (c *completion) files() (paths []string) {
	_, typed, _ := strings.Cut(c.typed, "=")
	dir, _ := filepath.Split(typed)
	entries, _ := os.ReadDir(cmp.Or(dir, "."))
	for _, entry := range entries {
		if path := dir + entry.Name(); entry.IsDir() {
			paths = append(paths, path+"/")
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

func (c *completion) overrides() {
	program := c.program()
	if program == nil {
		return
	}
	var routes []string
	for _, b := range program.AllBackends() {
		routes = append(routes, b.Name)
	}
	for _, d := range lint.Check(program, lint.Options{}).Dispatches {
		c.pair(d.Name, string(d.Kind), func() []string { return routes })
	}
}

func (c *completion) flag(name string) string {
	if flag := c.cmd.Flag(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// argument returns what the line has for the first of the placeholders, or "".
func (c *completion) argument(placeholders ...string) string {
	for i, arg := range c.args {
		if slices.Contains(placeholders, placeholderAt(c.cmd, i)) {
			return arg
		}
	}
	return ""
}

func (c *completion) root() string {
	root, _ := cli.ProjectRoot(c.flag("project"))
	return root
}

// run returns the run that the line names, or nil.
func (c *completion) run() *run.View {
	v, _ := local.New(c.root(), local.Options{}).Inspect(cmp.Or(c.argument("ID"), c.flag("resume")))
	return v
}

// program returns the plan that the line names, or else its run's, or nil.
func (c *completion) program() *ir.Program {
	if path := c.argument("PLAN", "PATH"); path != "" && cli.CheckPlanPath(path) == nil {
		return cli.Request{Root: c.root()}.Compile(path).Program
	}
	if v := c.run(); v != nil {
		return v.Program
	}
	return nil
}
