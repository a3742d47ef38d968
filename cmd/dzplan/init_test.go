//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func TestInitOffersDebtModeToOneVendor(t *testing.T) {
	const oneVendor = "backend \"local\" {\n  protocol = \"command\"\n  family   = \"qwen\"\n  command  = [\"./ask.sh\"]\n}\n"
	for keys, want := range map[string]string{"\n": "debt", "n\n": "refuse", "\x04": "refuse"} {
		dir := t.TempDir()
		testenv.WriteFile(t, filepath.Join(dir, "dzplan.hcl"), oneVendor)
		term := onTerminal(t, dir, "init")
		term.answer("[Y/n] ", "what?\n")
		term.answer("[Y/n] ", keys)
		term.ends(0, "Wrote fix.plan.hcl")

		plan, err := os.ReadFile(filepath.Join(dir, "fix.plan.hcl"))
		require.NoError(t, err)
		require.Contains(t, string(plan), `same_family = "`+want+`"`)
		require.Contains(t, string(plan), `["local"]`)
	}
}
