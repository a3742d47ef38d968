package mock

import (
	"github.com/hashicorp/hcl/v2"

	"dzplan/lang/diag"
	"dzplan/runtime/internal/hcldata"
)

// Parse reads a script: JSON if the file's name ends in .json, and else HCL.
// The script is nil if there are diagnostics.
func Parse(filename string, src []byte) (*Script, diag.List) {
	body, diags := hcldata.Parse(filename, src)
	if diags != nil {
		return nil, diags
	}
	var d hcldata.Decoder
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "mock", LabelNames: []string{"stage"}}}}
	blocks := d.Content(body, schema).Blocks
	script, diags := Decode(filename, blocks)
	diags = append(d.Diags, diags...)
	if diags != nil {
		return nil, diags.Sorted()
	}
	return script, nil
}
