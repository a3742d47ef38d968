package reviewcmd

import (
	"cmp"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/userfile"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/lint/output"
	"dzplan/runtime/run"
)

// findingRules has a rule for each severity of a finding.
var findingRules = []lint.Rule{
	{ID: "review-blocker", Severity: diag.Error, Doc: "A reviewer found a fault that must be fixed before the work is accepted."},
	{ID: "review-major", Severity: diag.Error, Doc: "A reviewer found a serious fault."},
	{ID: "review-minor", Severity: diag.Warning, Doc: "A reviewer found a minor fault."},
	{ID: "review-nit", Severity: diag.Warning, Doc: "A reviewer has a small suggestion."},
}

// annotate writes findings as SARIF or workflow commands, with paths from the top of the repository.
func (c *reviewCommand) annotate(w io.Writer, findings []run.Finding, work subject) error {
	var diags diag.List
	for _, f := range findings {
		i := slices.IndexFunc(findingRules, func(r lint.Rule) bool { return r.ID == "review-"+f.Severity })
		rule := findingRules[max(i, 0)]
		d := diag.Diagnostic{Rule: rule.ID, Severity: rule.Severity, Message: f.Title}
		file, known := work.fileNamed(f.File)
		if known {
			d.Range.Start.Line = f.Line
		} else if f.File != "" {
			d.Message = f.File + ": " + f.Title
		}
		d.Range.File = file
		if !filepath.IsAbs(file) {
			d.Range.File = filepath.Join(work.dir, file)
		}
		diags = append(diags, d)
	}
	return output.Write(w, diags, output.Options{
		Format: c.format, Root: userfile.Root(c.root), Version: cli.Version(), Rules: findingRules,
		ReadFile: func(string) ([]byte, error) { return nil, fs.ErrNotExist }, // a model chose the names
	})
}

// fileNamed returns the file that a finding names. Code scanning refuses a result with no
// place, so for no name, or one outside the project, it returns the first file and false.
func (s subject) fileNamed(name string) (string, bool) {
	inDiff := strings.TrimPrefix(strings.TrimPrefix(name, "a/"), "b/")
	switch {
	case slices.Contains(s.files, name):
		return name, true
	case slices.Contains(s.files, inDiff):
		return inDiff, true
	case filepath.IsLocal(name):
		return name, true
	}
	return cmp.Or(s.files...), false
}
