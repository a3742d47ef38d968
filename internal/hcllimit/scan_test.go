package hcllimit

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/test/testenv"
)

// agree checks that the survey and HCL's lexer see the same text as code: a
// run of brackets after prefix is refused if HCL takes it for brackets, and is
// not if HCL takes it for part of a sound string or comment.
func agree(t *testing.T, prefix string) {
	text := []byte(prefix + strings.Repeat("(", syntax.MaxNesting+1))
	_, diags := Scan(text, "", diag.Pos{Line: 1, Column: 1}, InBody)
	tokens, errs := hclsyntax.LexConfig(text, "", hcl.InitialPos)
	if isCode := tokens[len(tokens)-2].Type == hclsyntax.TokenOParen; isCode && diags == nil {
		t.Errorf("after %q, brackets go unmeasured", prefix)
	} else if !isCode && diags != nil && !errs.HasErrors() {
		for _, end := range []string{"\n", "\"\n", "\nE\n"} {
			whole := append(text, end...)
			if _, diags = Scan(whole, "", diag.Pos{Line: 1, Column: 1}, InBody); diags == nil {
				continue
			}
			if _, errs := hclsyntax.ParseConfig(whole, "", hcl.InitialPos); !errs.HasErrors() {
				t.Errorf("after %q, text is refused: %v", prefix, diags)
			}
		}
	}
}

func TestScanAgreesWithTheLexer(t *testing.T) {
	pieces := []string{`"`, `\`, "$", "%", "{", "${", "}", "~", "\n", "\r", "#", "E"}
	var extend func(prefix string, more int)
	extend = func(prefix string, more int) {
		agree(t, prefix)
		for i := 0; more > 0 && i < len(pieces); i++ {
			extend(prefix+pieces[i], more-1)
		}
	}
	for _, start := range []string{`a = "`, "a = <<E\n", `a = "${`} {
		extend(start, testenv.Samples(3, 4))
	}
}

func FuzzSurvey(f *testing.F) {
	for _, seed := range []string{`a = "$${`, "a = <<-E\n ${\"}\"}\n E\n", `a = "%{ if x ~}\"`, "/* \" */ # \"\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, prefix string) {
		if len(prefix) < syntax.MaxNesting/2 {
			agree(t, strings.ToValidUTF8(prefix, "é"))
		}
	})
}
