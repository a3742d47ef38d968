package dzcompat

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzDebtFile(f *testing.F) {
	f.Add([]byte(`{"schema":"reqe-due-1","slug":"a","coderFamily":"claude","qeFamily":"claude","qeGrade":null}`))
	f.Add([]byte("\uFEFF" + `{"schema":"reqe-due-1","coderFamily":"openai","qeFamily":"openai","bridge":{"happened":false}}`))
	f.Add([]byte(`{"schema":"reqe-due-1"}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := parseDue(data); err == nil {
			assert.NotEmpty(t, r.CoderFamily)
			assert.NotEmpty(t, r.QEFamily)
		}
	})
}
