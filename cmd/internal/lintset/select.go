package lintset

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

const settingsName = "dzplan.hcl"

// A plan is a compiled plan file.
type plan struct {
	*compiler.Analysis
	id   string
	uses []string // the identities of the other files that it is made from
}

// A selection is what there is to lint.
type selection struct {
	request  cli.Request
	plans    []*plan
	settings diag.List       // the errors in a dzplan.hcl that no plan uses
	compiled map[string]bool // by identity
}

func selectPlans(request cli.Request, paths []string, changed bool) (*selection, error) {
	plans, files, err := expand(paths, changed)
	if err != nil {
		return nil, err
	}
	s := &selection{request: request, compiled: map[string]bool{}}
	// Git takes as long to list the project as a plan takes to compile.
	candidates := sync.OnceValue(func() []string { return possibleUsers(relativeDir(request.Root), files, plans) })
	go candidates()
	s.plans, err = s.compile(plans)
	if err != nil {
		return nil, err
	}
	if err := s.addAffected(files, candidates()); err != nil {
		return nil, err
	}
	used := usedFiles(s.plans)
	for _, file := range files {
		if !cli.IsPlanName(file) && !used[identity(file)] {
			if err := s.addUnused(file, changed); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// expand returns the plans that the paths name or hold, and the paths that are files.
func expand(paths []string, changed bool) (plans, files []string, err error) {
	for _, path := range paths {
		info, statErr := os.Stat(path)
		switch {
		case statErr == nil && info.IsDir():
			found, err := cli.FindFiles(path, cli.IsPlanName)
			if err != nil {
				return nil, nil, err
			}
			if len(found) == 0 && !changed {
				return nil, nil, cli.Usagef("there is no *.plan.hcl, *.plan.cue or *.plan.json in %q", path)
			}
			plans = append(plans, found...)
		case statErr != nil && changed: // deleted, which matters to the plans that used it
			files = append(files, path)
		case cli.IsBuiltin(path):
			plans = append(plans, path)
		default:
			if err := cli.CheckPlanPath(path); err != nil {
				return nil, nil, err
			}
			files = append(files, path)
			if cli.IsPlanName(path) {
				plans = append(plans, filepath.Clean(path))
			}
		}
	}
	return plans, files, nil
}

// compile compiles those of the plans that have not been.
func (s *selection) compile(paths []string) ([]*plan, error) {
	var plans []*plan
	var fresh []string
	for _, path := range paths {
		if id := identity(path); !s.compiled[id] {
			s.compiled[id] = true
			plans = append(plans, &plan{id: id})
			fresh = append(fresh, path)
		}
	}
	return plans, inParallel(len(plans), func(i int) error {
		p := plans[i]
		p.Analysis = s.request.Compile(fresh[i])
		for _, file := range p.Files {
			if id := identity(file.Path); file.Path != "" && id != p.id {
				p.uses = append(p.uses, id)
			}
		}
		return nil
	})
}

// possibleUsers returns the project's plans that may use one of the files, apart from those already selected.
func possibleUsers(root string, files, selected []string) []string {
	if len(files) == 0 {
		return nil
	}
	onlyPlans := !slices.ContainsFunc(files, func(file string) bool { return !cli.IsPlanName(file) })
	isSelected := identities(selected)
	return cli.ProjectFiles(root, func(name string) bool {
		if !cli.IsPlanName(name) {
			return false
		}
		path := filepath.Join(root, name)
		return !isSelected[identity(path)] && (!onlyPlans || !callsNothing(path))
	})
}

// addAffected adds those of the candidates that use any of the files.
func (s *selection) addAffected(files, candidates []string) error {
	others, err := s.compile(candidates)
	if err != nil {
		return err
	}
	named := identities(files)
	for _, p := range others {
		if slices.ContainsFunc(p.uses, func(id string) bool { return named[id] }) {
			s.plans = append(s.plans, p)
		}
	}
	return nil
}

// callsNothing reports whether a plan certainly calls no other, which saves
// compiling most plans. A CUE file may import its calls, so its text proves nothing.
func callsNothing(path string) bool {
	if sourcetext.Ext(path) == ".json" { // loop-plan/1 has no calls
		return true
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > syntax.MaxFileSize {
		return true
	}
	text, err := os.ReadFile(path)
	return err != nil || sourcetext.Ext(path) == ".hcl" && !bytes.Contains(text, []byte("source"))
}

// addUnused deals with a file that is not named as a plan and that no plan uses.
func (s *selection) addUnused(file string, changed bool) error {
	switch ext := sourcetext.Ext(file); {
	case filepath.Base(file) == settingsName:
		s.addSettings(filepath.Dir(file))
	case changed:
	case cli.IsTestName(file):
		return cli.Usagef("%s is a test, not a plan; run it with dzplan test", file)
	case ext == ".hcl" || ext == ".cue" || ext == ".json":
		plans, err := s.compile([]string{filepath.Clean(file)})
		s.plans = append(s.plans, plans...)
		return err
	default:
		return cli.Usagef("%s is not a plan, and no plan of the project reads it", file)
	}
	return nil
}

// addSettings checks the dzplan.hcl in dir alone.
func (s *selection) addSettings(dir string) {
	options := compiler.Options{Dir: dir}
	if call := cli.CurrentToolCall(); call != nil {
		options.Project = call.Root
		options.Confined = true
	}
	_, diags := compiler.Project(options)
	for _, d := range diags {
		d.Range.File = filepath.Join(dir, d.Range.File)
		for i := range d.Related {
			d.Related[i].Range.File = filepath.Join(dir, d.Related[i].Range.File)
		}
		s.settings = append(s.settings, d)
	}
}

func usedFiles(plans []*plan) map[string]bool {
	used := map[string]bool{}
	for _, p := range plans {
		for _, id := range p.uses {
			used[id] = true
		}
	}
	return used
}

func identities(paths []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[identity(path)] = true
	}
	return set
}

// identity is the same for every path of one file, even one that is gone.
func identity(path string) string {
	if real, err := cli.RealPath(path); err == nil {
		return real
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(identity(dir), filepath.Base(path))
	}
	return path
}

// relativeDir shortens an absolute directory, for the sake of the names in diagnostics.
func relativeDir(dir string) string {
	if relative, err := filepath.Rel(identity("."), dir); err == nil {
		return relative
	}
	return dir
}
