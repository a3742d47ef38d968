package hcldata

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"dzplan/internal/hcllimit"
	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
)

// Parse reads a file: JSON if its name ends in .json, and else HCL. The body is
// nil if there are diagnostics.
func Parse(filename string, src []byte) (hcl.Body, diag.List) {
	text, diags := sourcetext.ForParser(filename, src)
	if diags != nil {
		return nil, diags
	}
	body, diags := parse(filename, text)
	return body, sourcetext.Explain(filename, text, diags)
}

func parse(filename string, src []byte) (hcl.Body, diag.List) {
	var d Decoder
	top := hcl.Range{Filename: filename, Start: hcl.InitialPos, End: hcl.InitialPos}
	var file *hcl.File
	var errs hcl.Diagnostics
	switch {
	case sourcetext.Ext(filename) != ".json":
		if _, diags := hcllimit.Scan(src, filename, diag.Pos{Line: 1, Column: 1}, hcllimit.InBody); diags != nil {
			return nil, diags
		}
		file, errs = hclsyntax.ParseConfig(src, filename, hcl.InitialPos)
	case jsonTooDeep(src):
		d.Report(ruleid.Syntax, top, "write the values out plainly", "the file nests too deeply")
	default:
		file, errs = hcljson.Parse(src, filename)
	}
	d.ReportHCL(ruleid.Syntax, top, errs)
	if d.Diags != nil {
		return nil, d.Diags[:1] // after one syntax error, the parser only guesses
	}
	return file.Body, nil
}

// jsonTooDeep relies on the standard decoder, which has a limit that HCL's lacks.
// Past a syntax error it counts every bracket, since HCL's parser goes on.
func jsonTooDeep(src []byte) bool {
	const maxBrackets = 100_000
	syntaxErr, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(src, new(json.RawMessage)))
	if !ok {
		return false
	}
	brackets := bytes.Count(src, []byte("[")) + bytes.Count(src, []byte("{"))
	return strings.Contains(syntaxErr.Error(), "max depth") || brackets > maxBrackets
}
