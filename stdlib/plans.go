package stdlib

import (
	"embed"
	"io/fs"
	"strings"
)

// PlanPrefix opens the source of a built-in plan, as in "std/repair".
const PlanPrefix = "std/"

//go:embed std/*.plan.* std/*.test.hcl
var plans embed.FS

// Plans returns the files of the built-in plans, such as "std/repair.plan.hcl", and their tests.
func Plans() fs.FS { return plans }

// PlanSources returns the source of every built-in plan, such as "std/repair", sorted.
func PlanSources() []string {
	files, _ := fs.Glob(plans, PlanPrefix+"*.plan.*") // the pattern is well formed
	for i, file := range files {
		files[i], _, _ = strings.Cut(file, ".plan.")
	}
	return files
}

// PlanPath returns the file in [Plans] that a source such as "std/repair" stands for.
func PlanPath(source string) (string, bool) {
	for _, extension := range []string{".plan.hcl", ".plan.cue"} {
		if _, err := fs.Stat(plans, source+extension); err == nil {
			return source + extension, true
		}
	}
	return "", false
}
