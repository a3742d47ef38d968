package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/internal/effect"
)

func (t *task) attachments(attach *cty.Value) ([]effect.Attachment, error) {
	if attach == nil {
		return nil, nil
	}
	if !values.IsMapping(*attach) {
		return nil, errors.New("`attach` must map names to texts or patches")
	}
	var attached []effect.Attachment
	byName := attach.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		v := byName[name]
		if v.IsNull() {
			continue
		}
		if patch := t.engine.patchOf(v); patch != nil {
			attached = append(attached, effect.Attachment{Name: name, Patch: &patch.Patch})
			continue
		}
		text, err := values.Convert(v, types.String)
		if err != nil || text.Type() != cty.String {
			return nil, fmt.Errorf("attachment %q is neither a text nor a patch; use jsonencode", name)
		}
		attached = append(attached, effect.Attachment{Name: name, Text: text.AsString(), File: t.exactBytes(name, text.AsString())})
	}
	return attached, nil
}

// exactBytes returns the file that has a command's output, if an attachment is that
// output and it is no text. A string cannot hold such bytes as an image has.
func (t *task) exactBytes(name, text string) string {
	for _, s := range t.frame.sourcesOf(member{name}, t.stage.Attrs[kind.AttrAttach]) {
		exit := s.task.ended.Exit
		if s.field == kind.FieldStdout && exit != nil && exit.Stdout.InvalidLine > 0 && cty.NormalizeString(exit.Stdout.Text) == text {
			return exit.StdoutFile
		}
	}
	return ""
}
