package workdir_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// The example at the top of merge.go.
func TestMergeThenWrite(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	lines := projecttest.NumberedLines
	p := projecttest.New(t, projecttest.Files{"a": "A", "b": "B", "c": lines(), "d": "D"})
	patch := p.PatchOf("w", projecttest.Files{"a": "A1", "b": "B1", "c": lines("1", "one"), "d": projecttest.Gone})
	patches, err := workdir.ReadPatches(ctx, p.Objects(), []effect.Patch{patch})
	require.NoError(t, err)

	p.Put(projecttest.Files{"b": "B1", "c": lines("9", "nine"), "d": "D2"})
	_, err = workdir.Merge(ctx, p.Objects(), p.Root, "the disk", patches)
	projecttest.RequireRefusal(t, err, run.PatchConflict, `conflicts with the disk in "d";`)

	p.Put(projecttest.Files{"d": projecttest.Gone})
	before := p.Files()
	changes, err := workdir.Merge(ctx, p.Objects(), p.Root, "the disk", patches)
	require.NoError(t, err)
	assert.Len(t, changes, 2)
	assert.Equal(t, before, p.Files(), "a merge writes nothing")

	require.NoError(t, workdir.Write(ctx, p.Objects(), p.Root, changes, func() {}))
	assert.Equal(t, projecttest.Files{"a": "A1", "b": "B1", "c": lines("1", "one", "9", "nine")}, p.Files())
}
