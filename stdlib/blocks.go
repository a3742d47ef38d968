package stdlib

import (
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/types"
	"dzplan/internal/vendors"
)

var texts = types.List(types.String)

// A Block describes a file, or a type of block within one. Starting from
// [PlanFile] or [ProjectFile], it says all that may be written.
type Block struct {
	Type   string // the keyword; "" for a file
	Doc    string
	Named  bool // it takes one label; otherwise none
	Single bool // at most one is allowed in a body
	Open   bool // any attribute may be set, as in locals
	Attrs  []Attr
	Blocks []*Block    // those allowed inside; containers make this graph cyclic
	Stage  *Definition // nil unless the block is a stage
}

// Attr returns the block's attribute of that name, or nil.
func (b *Block) Attr(name string) *Attr {
	for i := range b.Attrs {
		if b.Attrs[i].Name == name {
			return &b.Attrs[i]
		}
	}
	return nil
}

// Block returns the type of block that is allowed inside b under that keyword, or nil.
func (b *Block) Block(keyword string) *Block {
	for _, inner := range b.Blocks {
		if inner.Type == keyword {
			return inner
		}
	}
	return nil
}

// PlanFile describes the top level of a plan. Do not change it.
func PlanFile() *Block { return planFile() }

// ProjectFile describes the top level of dzplan.hcl. Do not change it.
func ProjectFile() *Block { return projectFile() }

var planFile = sync.OnceValue(func() *Block {
	budget := budgetBlock()
	sandbox := sandboxBlock()
	locals := &Block{
		Type: "locals", Open: true,
		Doc: "Names for expressions, read as `local.NAME` here and in the containers inside.",
	}
	state := &Block{
		Type: "state", Named: true,
		Doc: "A value that a loop carries from round to round, read as `state.NAME`.",
		Attrs: []Attr{
			{Name: "initial", Type: types.Any, Required: true, Doc: "The value in the first round."},
			{
				Name: "next", Type: types.Any, Phase: Inside, Required: true,
				Doc: "The value in the next round, from this round's stages.",
			},
		},
	}
	stages := make([]*Block, len(Kinds()))
	for i, d := range Kinds() {
		stages[i] = &Block{Type: string(d.Kind), Doc: d.Doc, Named: true, Attrs: d.Attrs, Stage: d}
	}
	for _, s := range stages {
		switch kind.Of(s.Stage.Kind).Body {
		case kind.NoBody:
		case kind.Callee:
			s.Blocks = []*Block{budget}
		case kind.Repeated:
			s.Blocks = slices.Concat([]*Block{budget, locals, state}, stages)
		case kind.PerItem, kind.InWorktree:
			s.Blocks = slices.Concat([]*Block{budget, locals}, stages)
		}
		if traits := kind.Of(s.Stage.Kind); traits.CallsModel || traits.RunsCommand || s.Stage.Container {
			s.Blocks = append(s.Blocks, sandbox)
		}
	}
	plan := &Block{
		Type: "plan", Named: true, Single: true,
		Doc:    "Names the plan. Every plan file has exactly one.",
		Attrs:  []Attr{description("What the plan is for.")},
		Blocks: []*Block{budget, sandbox},
	}
	input := &Block{
		Type: "input", Named: true,
		Doc: "A value that the caller gives, read as `input.NAME`.",
		Attrs: []Attr{
			{Name: "type", Form: TypeExpr, Doc: "The input's type. Without it, the default's type, or else string."},
			{
				Name: "default", Type: types.Any, Phase: Constant,
				Doc: "The value if none is given. Without it the input is required.",
			},
			description("What to give."),
			{
				Name: "secret", Type: types.Bool, Phase: Constant,
				Doc: "If true, the value is a string from DZPLAN_INPUT_<NAME> that is never stored or shown.",
			},
		},
	}
	output := &Block{
		Type: "output", Named: true,
		Doc: "A value that the plan returns when it completes.",
		Attrs: []Attr{
			{Name: "value", Type: types.Any, Phase: Inside, Required: true, Doc: "The value."},
			description("What the value means."),
		},
	}
	return &Block{
		Blocks: slices.Concat([]*Block{plan, input, locals, output, invariantBlock(), backendBlock(), mcpBlock(), notifyBlock()}, stages),
	}
})

var projectFile = sync.OnceValue(func() *Block {
	return &Block{
		Doc: "The project's settings, which hold for all its plans.",
		Attrs: []Attr{
			{
				Name: "same_family", Type: types.Enum("refuse", "debt"), Phase: Constant,
				Doc: "With \"debt\", every review may fall back on an author's family and record a debt.",
			},
			{
				Name: "include", Type: types.String, OneOrMany: true, Phase: Constant,
				Doc: "Files of backends and invariants to add: paths relative to this file, or git::URL//PATH?ref=REF.",
			},
		},
		Blocks: []*Block{
			backendBlock(),
			mcpBlock(),
			notifyBlock(),
			invariantBlock(),
			sandboxBlock(),
			{Type: "defaults", Single: true, Open: true, Doc: "Defaults for the inputs of the plan that a command names."},
			{
				Type: "lint", Single: true, Doc: "Settings for lint.",
				Attrs: []Attr{{
					Name: "disable", Type: texts, Phase: Constant, Doc: "Warnings to switch off. Errors cannot be.",
				}},
			},
			{
				Type: "secrets", Single: true, Doc: "Settings for the scan of patches for credentials.",
				Attrs: []Attr{{
					Name: "allow", Form: Globs, Type: texts, Phase: Constant,
					Doc: "Files that may hold credentials, such as test fixtures.",
				}},
			},
		},
	}
})

func description(doc string) Attr {
	return Attr{Name: "description", Type: types.String, Phase: Constant, Doc: doc}
}

func budgetBlock() *Block {
	return &Block{
		Type: "budget", Single: true,
		Doc: "Caps what a plan or container may spend. Reaching the plan's cap pauses the run; " +
			"reaching a container's fails it.",
		Attrs: []Attr{
			{Name: "calls", Form: Count, Type: types.Number, Phase: Bound, Doc: "The most model calls."},
			kind.Amount.On(Attr{
				Name: "usd", Type: types.Number, Phase: Bound,
				Doc: "The most money, in US dollars.",
			}),
			{Name: "tokens", Form: Count, Type: types.Number, Phase: Bound, Doc: "The most tokens."},
			{
				Name: "time", Form: Duration, Type: types.String, Phase: Bound,
				Doc: "The most elapsed time. Time spent parked does not count.",
			},
		},
	}
}

func invariantBlock() *Block {
	return &Block{
		Type: "invariant", Named: true,
		Doc: "A rule that every run must keep. Lint proves it, refuses the plan, or leaves it to the run.",
		Attrs: []Attr{
			{
				Name: "rule", Type: types.String, Phase: Constant, Required: true,
				Doc: "The rule, such as \"every exec[tag=ship] after fresh review\".",
			},
			description("Why the rule is there."),
		},
	}
}

func backendBlock() *Block {
	price := types.Object(
		types.Field{Name: "input", Type: types.Number},
		types.Field{Name: "output", Type: types.Number},
	)
	attrs := []Attr{
		{
			Name: "protocol", Type: types.Enum(vendors.ProtocolNames()...),
			Default: cty.StringVal(vendors.DefaultProtocol),
			Doc:     "How to talk to the backend. With \"custom\", a Go program that embeds dzplan brings the driver.",
		},
		kind.NotEmpty.On(Attr{
			Name: "family", Type: types.String,
			Doc: "The family of its models, or \"by-model\" if each model's id decides. " +
				"Required unless the block adjusts a built-in backend.",
		}),
		{
			Name: "families", Type: types.Map(types.String),
			Doc: "With family \"by-model\", the family of the model ids that match each glob.",
		},
		kind.Argv.On(Attr{
			Name: "command", Type: texts,
			Doc: "The program and its first arguments.",
		}),
		{Name: "url", Type: types.String, Doc: "The API's address, for protocol \"openai\"."},
		{Name: "model", Type: types.String, Doc: "The model for a route that names none."},
		{
			Name: "config_dir", Type: types.String,
			Doc: "The CLI's configuration directory, which makes this backend one account.",
		},
		{Name: "key_env", Type: types.String, Doc: "The variable that holds the API key."},
		kind.Variables.On(Attr{
			Name: "env", Type: types.Map(types.String),
			Doc: "Variables to set.",
		}),
		kind.VariableNames.On(Attr{
			Name: "pass_env", Type: texts,
			Doc: "Variables to pass on from dzplan's own environment.",
		}),
		kind.VariableNames.On(Attr{
			Name: "drop_env", Type: texts,
			Doc: "Variables to withhold, such as a stray API key.",
		}),
		{
			Name: "billing", Type: types.Enum("metered", "subscription"),
			Doc: "Whether calls cost cash. Without it, the credential decides.",
		},
		kind.Prices.On(Attr{
			Name: "price", Type: price,
			Doc: "US dollars per million tokens, for a backend that reports no cost.",
		}),
		{Name: "max_parallel", Form: Count, Type: types.Number, Doc: "The most calls under way at once."},
	}
	for i := range attrs {
		attrs[i].Phase = Constant
	}
	return &Block{
		Type: "backend", Named: true, Doc: "Declares a backend, or adjusts the built-in one of that name.",
		Attrs: attrs,
	}
}

func mcpBlock() *Block {
	attrs := []Attr{
		kind.Argv.On(Attr{
			Name: "command", Type: texts,
			Doc: "The server's program and arguments. It runs in the stage's workspace.",
		}),
		{Name: "url", Type: types.String, Doc: "In place of `command`, the HTTP address of a server that is running."},
		kind.Variables.On(Attr{Name: "env", Type: types.Map(types.String), Doc: "Variables to set for `command`."}),
		kind.VariableNames.On(Attr{
			Name: "pass_env", Type: texts,
			Doc: "Variables to pass on to it from dzplan's own environment.",
		}),
	}
	for i := range attrs {
		attrs[i].Phase = Constant
	}
	return &Block{Type: "mcp", Named: true, Doc: "Declares an MCP server, which stages name in their `mcp`.", Attrs: attrs}
}
