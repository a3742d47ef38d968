package compiler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/compiler"
	"dzplan/lang/diag"
	"dzplan/test/wanttest"
)

func TestErrors(t *testing.T) {
	wanttest.Run(t, "testdata/errors/*.txtar", func(t *testing.T, dir, name string) diag.List {
		p, diags := compiler.Compile(name, compiler.Options{Dir: dir})
		for _, d := range diags {
			assert.NotEmpty(t, d.Fix, "%s has no advice", d)
		}
		if p != nil {
			assert.True(t, p.Partial, name)
			assert.Empty(t, p.Digest, name)
		}
		return diags
	})
}
