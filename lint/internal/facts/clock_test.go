package facts_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lint/internal/facts"
)

func TestEveryKindHasABoundedTime(t *testing.T) {
	for _, d := range kind.All() {
		stage := &ir.Stage{Kind: d.Kind, Name: "only", Attrs: map[string]*ir.Expr{}}
		for _, attr := range d.Attrs {
			if attr.Default != cty.NilVal {
				stage.Attrs[attr.Name] = &ir.Expr{Op: ir.OpConst, Value: attr.Default}
			}
		}
		g := facts.Expand(&ir.Program{Plan: &ir.Plan{Body: &ir.Block{Stages: []*ir.Stage{stage}}}}, facts.Binding{})
		seconds := g.Reasoner(facts.Defaults).Clock(time.Minute).Block(g.Root)

		assert.False(t, math.IsInf(seconds, 1), "set Time in the traits of %s", d.Kind)
		if traits := kind.Of(d.Kind); traits.CallsModel || traits.RunsCommand {
			assert.GreaterOrEqual(t, seconds, 60.0, "%s can take its whole timeout", d.Kind)
		}
	}
}
