package reads

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/internal/kind"
	"dzplan/test/testenv"
)

func TestField(t *testing.T) {
	const (
		start = "plan \"p\" {}\nexec \"a\" { command = [\"true\"] }\n"
		reads = `output "o" { value = exec.a.stdout_file }`
	)
	for rest, want := range map[string]bool{
		`output "o" { value = exec.a.stdout }`:               false,
		`output "o" { value = "stdout_file" }`:               false,
		reads:                                                true,
		`output "o" { value = exec.a }`:                      true,
		`locals { file = exec.a.stdout_file }`:               true,
		`exec "b" { command = ["cat", exec.a.stdout_file] }`: true,
		`call "c" { source = "callee.hcl" }`:                 true,
		`loop "l" {
			max = 2
			locals { file = exec.a.stdout_file }
			exec "b" { command = ["cat", local.file] }
		}`: true,
	} {
		dir := t.TempDir()
		testenv.WriteFile(t, filepath.Join(dir, "plan.hcl"), start+rest)
		testenv.WriteFile(t, filepath.Join(dir, "callee.hcl"), start+reads)
		program, problems := compiler.Compile("plan.hcl", compiler.Options{Dir: dir, Project: dir})
		require.Empty(t, problems, rest)
		assert.Equal(t, want, Field(program.Plan, kind.FieldStdoutFile), rest)
	}
}
