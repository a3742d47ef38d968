package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/vendors"
)

// FeaturesAsked returns what a stage needs of its backend, given its attributes'
// values, which may be unknown. A session needs nothing, since any backend can
// be sent a transcript.
func FeaturesAsked(traits kind.Traits, attr func(name string) cty.Value) []vendors.Feature {
	var asked []vendors.Feature
	for _, f := range vendors.Features {
		v := attr(AttrOf(f))
		switch {
		case f == vendors.Sessions || v == cty.NilVal || v.IsNull():
		case f == vendors.Images:
			if v.IsKnown() && v.CanIterateElements() && slices.ContainsFunc(v.AsValueSlice(), namesImage) {
				asked = append(asked, f)
			}
		case v.IsKnown() && isEmpty(v):
		case f == vendors.MCP && traits.Reviews():
			asked = append(asked, vendors.MCPInReview)
		default:
			asked = append(asked, f)
		}
	}
	return asked
}

// AttrOf returns the attribute that asks for a feature.
func AttrOf(f vendors.Feature) string {
	switch f {
	case vendors.Images:
		return kind.AttrAttachFiles
	case vendors.MCPInReview:
		return kind.AttrMCP
	}
	return string(f)
}

// Lacking returns those of features that a protocol cannot give.
func Lacking(protocol string, features []vendors.Feature) []vendors.Feature {
	return slices.DeleteFunc(slices.Clone(features), func(f vendors.Feature) bool { return vendors.Supports(protocol, f) })
}

func isEmpty(v cty.Value) bool {
	return v.RawEquals(cty.StringVal("")) || v.CanIterateElements() && v.LengthInt() == 0
}

// namesImage goes by the name. The host goes by the content, and refuses an image that a backend cannot take.
func namesImage(v cty.Value) bool {
	if !v.IsKnown() || v.IsNull() || v.Type() != cty.String {
		return false
	}
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(path.Ext(v.AsString())))
}
