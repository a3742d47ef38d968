package mock

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/hcldata"
)

type decoder struct{ *hcldata.Decoder }

// Decode reads `mock` blocks, which have one label each. The script is valid
// only if there are no diagnostics.
func Decode(filename string, blocks hcl.Blocks) (*Script, diag.List) {
	d := decoder{new(hcldata.Decoder)}
	script := &Script{File: filename}
	seen := map[ir.Pattern]bool{}
	for _, block := range blocks {
		stage := Stage{Pattern: ir.Pattern(block.Labels[0]), Range: syntax.Range(block.LabelRanges[0])}
		if _, err := ir.Address(stage.Pattern).Segments(); err != nil {
			d.Report(ruleid.Schema, block.LabelRanges[0], "", "%v", err)
		} else if seen[stage.Pattern] {
			d.Report(ruleid.Schema, block.LabelRanges[0], "put all its replies in one block",
				"%q is mocked twice", stage.Pattern)
		}
		seen[stage.Pattern] = true
		reported := len(d.Diags)
		schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "reply"}}}
		for _, reply := range d.Content(block.Body, schema).Blocks {
			stage.Replies = append(stage.Replies, d.reply(reply))
		}
		if len(stage.Replies) == 0 && len(d.Diags) == reported {
			d.Report(ruleid.Schema, block.LabelRanges[0], `add reply { text = "..." }`,
				"mock %q has no reply", stage.Pattern)
		}
		script.Stages = append(script.Stages, stage)
	}
	return script, d.Diags
}

func (d decoder) reply(block *hcl.Block) Reply {
	schema := hcldata.Attributes("text", "output", "verdict", "delay", "model", "tokens", "usd")
	schema.Blocks = []hcl.BlockHeaderSchema{{Type: "fault", LabelNames: []string{"class"}}}
	content := d.Content(block.Body, WithChanges(schema))
	attrs := content.Attributes
	r := Reply{Delay: d.Duration(attrs["delay"]), Usage: d.usage(attrs)}
	d.Read(attrs["model"], types.String, &r.Model)
	d.text(&r, attrs)

	r.Changes = DecodeChanges(d.Decoder, content)
	for _, inner := range content.Blocks.OfType("fault") {
		d.fault(&r, inner)
	}
	return r
}

// WithChanges adds to a schema the parts that change files.
func WithChanges(schema *hcl.BodySchema) *hcl.BodySchema {
	schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: "delete"})
	for _, op := range []Op{Write, Edit} {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: string(op), LabelNames: []string{"path"}})
	}
	return schema
}

// DecodeChanges reads the parts that [WithChanges] allows, deletions first.
func DecodeChanges(values *hcldata.Decoder, content *hcl.BodyContent) (changes []Change) {
	d := decoder{values}
	var deleted []string
	d.Read(content.Attributes["delete"], types.List(types.String), &deleted)
	for _, name := range deleted {
		changes = append(changes, d.change(Delete, name, content.Attributes["delete"].Range))
	}
	for _, block := range content.Blocks {
		if op := Op(block.Type); op == Write {
			changes = append(changes, d.write(block))
		} else if op == Edit {
			changes = append(changes, d.edit(block))
		}
	}
	return changes
}

func (d decoder) text(r *Reply, attrs hcl.Attributes) {
	for _, form := range []Form{FormText, FormOutput, FormVerdict} {
		attr := attrs[string(form)]
		if attr == nil {
			continue
		}
		if r.Form != "" {
			d.Report(ruleid.Schema, attr.NameRange, "keep one", "a reply has both %s and %s", r.Form, form)
		}
		r.Form = form
		r.Range = syntax.Range(attr.Expr.Range())
		switch form {
		case FormText:
			d.Read(attr, types.String, &r.Text)
		case FormOutput:
			r.Text = string(d.Encode(attr, types.Any))
		case FormVerdict:
			r.Text = string(d.Encode(attr, briefVerdict()))
		}
	}
}

// briefVerdict is a verdict of which only the grade is required.
func briefVerdict() *types.Type {
	grade, _ := kind.Verdict.Field(kind.FieldGrade)
	findings, _ := kind.Verdict.Field(kind.FieldFindings)
	return types.Object(
		grade,
		hcldata.Optional(kind.FieldSummary, types.String, `"A scripted verdict."`),
		hcldata.Optional(kind.FieldFindings, findings.Type, `[]`),
	)
}

func (d decoder) usage(attrs hcl.Attributes) backend.Usage {
	var u backend.Usage
	tokens := types.Object(hcldata.Optional("input", types.Number, "0"), hcldata.Optional("output", types.Number, "0"))
	d.Read(attrs["tokens"], tokens, &u)
	if u.Input < 0 || u.Output < 0 {
		d.Report(ruleid.TypeMismatch, attrs["tokens"].Range, "", "tokens cannot be negative")
	}
	d.Read(attrs["usd"], types.Number, &u.USD)
	if u.USD != nil && *u.USD < 0 {
		d.Report(ruleid.TypeMismatch, attrs["usd"].Range, "", "usd cannot be negative")
	}
	return u
}

func (d decoder) write(block *hcl.Block) Change {
	attrs := d.Content(block.Body, hcldata.Attributes("content!", "executable")).Attributes
	c := d.change(Write, block.Labels[0], block.LabelRanges[0])
	d.Read(attrs["content"], types.String, &c.New)
	d.Read(attrs["executable"], types.Bool, &c.Executable)
	return c
}

func (d decoder) edit(block *hcl.Block) Change {
	attrs := d.Content(block.Body, hcldata.Attributes("old!", "new!")).Attributes
	c := d.change(Edit, block.Labels[0], block.LabelRanges[0])
	if d.Read(attrs["old"], types.String, &c.Old) && c.Old == "" {
		d.Report(ruleid.Schema, attrs["old"].Range, "use a write block to replace a whole file", "old is empty")
	}
	d.Read(attrs["new"], types.String, &c.New)
	return c
}

func (d decoder) change(op Op, name string, at hcl.Range) Change {
	clean := path.Clean(name)
	reserved := func(segment string) bool {
		return strings.EqualFold(segment, ".git") || strings.EqualFold(segment, ".dzplan")
	}
	if err := glob.CheckPath(name); err != nil {
		d.Report("path-escape", at, "give a path relative to the workspace", "%v", err)
	} else if clean == "." || slices.ContainsFunc(strings.Split(clean, "/"), reserved) {
		d.Report("path-escape", at, "name a file outside .git and .dzplan", "a reply cannot %s %q", op, name)
	}
	return Change{Op: op, Path: clean, Range: syntax.Range(at)}
}

func (d decoder) fault(r *Reply, block *hcl.Block) {
	var classes []string
	for _, class := range []backend.Class{
		backend.NotInstalled, backend.Login, backend.UsageLimit, backend.Transient, backend.ContextFull,
		backend.BadOutput, backend.Timeout, backend.Rejected, backend.OverCap, backend.TurnLimit, backend.Failed,
	} {
		classes = append(classes, string(class))
	}
	class := block.Labels[0]
	if !slices.Contains(classes, class) {
		d.Report(ruleid.Schema, block.LabelRanges[0], spell.Hint(class, classes), "%q is not a class of fault", class)
	} else if r.Fault != nil {
		d.Report(ruleid.Schema, block.DefRange, "give each a reply of its own", "a reply has two faults")
	}
	attrs := d.Content(block.Body, hcldata.Attributes("detail", "retry_after", "resets_in", "resets_at")).Attributes
	r.Fault = &backend.Fault{Class: backend.Class(class), RetryAfter: d.Duration(attrs["retry_after"])}
	r.ResetsIn = d.Duration(attrs["resets_in"])
	d.Read(attrs["detail"], types.String, &r.Fault.Detail)
	r.Fault.Detail = cmp.Or(r.Fault.Detail, "a scripted fault ("+class+")")

	var at string
	if d.Read(attrs["resets_at"], types.String, &at) {
		var err error
		r.Fault.ResetsAt, err = time.Parse(time.RFC3339, at)
		if err != nil {
			d.Report(ruleid.TypeMismatch, attrs["resets_at"].Expr.Range(), `write it like "2030-01-02T15:04:05Z"`,
				"%q is not a time", at)
		}
	}
}
