package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dzplan/compiler/ir"
)

// maxArgFile is the size of the largest value that an expression may read.
const maxArgFile = 16 << 20

// PlanFlags are the flags that say how a plan is to be run, which lint and cost
// take too so that they judge the same run.
type PlanFlags struct {
	args, argFiles, models []string
	project                string
	allowSameFamily        bool
}

// A Request is what those flags ask for.
type Request struct {
	Root            string // the project's, absolute
	Args            []Arg  // no name twice
	Models          []ir.Override
	AllowSameFamily bool
	Sandbox         bool

	// A command that has flags for them sets these, as in [lint.Options].
	Calls        *int
	USD          *float64
	Time         time.Duration
	StageTimeout time.Duration
	Explain      bool
}

// An Arg gives an input its value, or a pause its answer.
type Arg struct {
	Name, Text string
	FromTool   bool // an MCP client gave it: Text is JSON, and it cannot answer a pause
}

// Register adds the flags to a command.
func (f *PlanFlags) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.args, "arg", nil, "give an input or answer a pause, as `NAME=VALUE` (repeats)")
	flags.StringArrayVar(&f.argFiles, "arg-file", nil, "the same with a file's text, as `NAME=PATH` (repeats)")
	flags.StringArrayVar(&f.models, "model", nil, "replace a stage's routes, as `STAGE=ROUTE[,ROUTE]` (repeats)")
	flags.BoolVar(&f.allowSameFamily, "allow-same-family-qe", false,
		"let an author's family review when no other can, and record a debt")
	f.RegisterProject(cmd)
}

// RegisterProject adds only --project.
func (f *PlanFlags) RegisterProject(cmd *cobra.Command) { ProjectFlag(cmd, &f.project) }

// Root returns the project's root, and reads no file that a flag names.
func (f *PlanFlags) Root() (string, error) { return ProjectRoot(f.project) }

// Request reads the flags and the files that they name.
func (f *PlanFlags) Request() (Request, error) {
	r := Request{AllowSameFamily: f.allowSameFamily}
	var err error
	r.Root, err = f.Root()
	if err != nil {
		return Request{}, err
	}
	r.Args, err = f.readArgs()
	if err != nil {
		return Request{}, err
	}
	for _, text := range f.models {
		override, err := parseOverride(text)
		if err != nil {
			return Request{}, err
		}
		r.Models = append(r.Models, override)
	}
	return r, nil
}

func (f *PlanFlags) readArgs() ([]Arg, error) {
	args := CurrentToolCall().args()
	for _, flag := range f.args {
		name, text, ok := strings.Cut(flag, "=")
		if !ok || name == "" {
			return nil, Usagef("--arg %q: write NAME=VALUE", flag)
		}
		args = append(args, Arg{Name: name, Text: text})
	}
	for _, flag := range f.argFiles {
		name, path, _ := strings.Cut(flag, "=")
		if name == "" || path == "" {
			return nil, Usagef("--arg-file %q: write NAME=PATH", flag)
		}
		text, err := readText(path)
		if err != nil {
			return nil, Usagef("--arg-file %s: %w", flag, withoutPath(err))
		}
		args = append(args, Arg{Name: name, Text: text})
	}
	for i, arg := range args {
		if slices.ContainsFunc(args[:i], func(a Arg) bool { return a.Name == arg.Name }) {
			return nil, Usagef("%q is given a value twice", arg.Name)
		}
	}
	return args, nil
}

// readText reads a file as any editor or shell may have saved it: in UTF-8 or,
// after a byte order mark, UTF-16, and with either kind of line end.
func readText(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok { // most shells leave a ~ after = as it is
		if home, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(home, rest)
		}
	}
	file, err := os.Open(path)
	if err != nil && path == "-" {
		return "", errors.New("there is no such file; for standard input, write /dev/stdin")
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, maxArgFile+1))
	text := string(data)
	switch {
	case err != nil:
		return "", err
	case len(text) > maxArgFile:
		return "", errors.New("the file is larger than the limit of 16 MiB; pass its path instead")
	case strings.ToValidUTF8(text, "") != text || strings.ContainsRune(text, 0):
		return "", errors.New("the file is not text; save it as UTF-8, or pass its path instead")
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

// withoutPath drops an error's "open x: ", for a message that names x itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func parseOverride(text string) (ir.Override, error) {
	stage, list, _ := strings.Cut(text, "=")
	routes := strings.Split(list, ",")
	for i := range routes {
		routes[i] = strings.TrimSpace(routes[i])
	}
	if stage == "" || slices.Contains(routes, "") {
		return ir.Override{}, Usagef("--model %q: write STAGE=ROUTE[,ROUTE], such as code=opus,codex", text)
	}
	if _, err := ir.Address(stage).Segments(); err != nil {
		return ir.Override{}, Usagef("--model: %w", err)
	}
	return ir.Override{Stage: ir.Pattern(stage), Routes: routes}, nil
}
