package render

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/internal/kind"
)

func TestEveryKindHasAShape(t *testing.T) {
	for _, d := range kind.All() {
		assert.Contains(t, shapes, kind.Of(d.Kind).Shape, "set Shape in the traits of %s, or add its Shape to shapes", d.Kind)
	}
}
