package lint_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/test/testenv"
	"dzplan/test/wanttest"
)

// TestLocalRules covers the rules that follow values rather than the order of stages.
func TestLocalRules(t *testing.T) { wanttest.Run(t, "testdata/local/*.txtar", compileAndLint) }

func compileAndLint(t *testing.T, dir, name string) diag.List {
	program, diags := compiler.Compile(name, compiler.Options{Dir: dir})
	require.Empty(t, diags)
	return lint.Check(program, lint.Options{}).Diagnostics
}

// The credentials are put together here, so that no scanner finds one in the repository.
func TestCredentialLiterals(t *testing.T) {
	const random = "Zx81kQ0vB7mN3pL5" + "sT9wY2cD4fG6hJ8aE1rU"
	const token = "ghp_" + random
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "prompt.md"), "Log in with "+token+".\n")
	testenv.WriteFile(t, filepath.Join(dir, "leak.plan.hcl"), `plan "leak" {}

input "login" {
  default = { password = "`+random+`" } # want secret-leak "generic-api-key"
}

backend "local" { # want secret-leak "github-pat"
  family  = "qwen"
  command = ["./ask.sh"]
  env     = { KEY = "`+token+`" }
}

agent "heredoc" {
  prompt = <<-EOT
    Open a pull request.
    Use `+token+` # want secret-leak "github-pat"
  EOT
}

agent "file" {
  prompt = file("prompt.md") # want secret-leak "github-pat"
}

exec "ship" {
  command = ["git", "checkout", "9fceb02d0ae598e95dc970b74767f19372d61af8"]
  env = merge(input.login, {
    API_KEY   = "`+random+`" # want secret-leak "generic-api-key"
    ISSUE_KEY = "PROJ-12345678"
  })
}
`)
	wanttest.Check(t, os.DirFS(dir), compileAndLint(t, dir, "leak.plan.hcl"))
}
