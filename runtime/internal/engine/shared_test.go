package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
)

func TestAgentsRunTogetherOnlyOnPathsThatBothShare(t *testing.T) {
	const plan = `
		fanout "f" {
			over = [%s]
			agent "code" {
				model      = "opus"
				prompt     = "Go."
				must_write = false
				writes     = each.value.writes
				shared     = each.value.shared
			}
		}`
	const first = `{ writes = ["a", "t"], shared = ["t"] }, `
	for second, starts := range map[string]time.Duration{
		`{ writes = ["b", "t"], shared = ["t"] }`:      0,
		`{ writes = ["b", "t"], shared = ["b"] }`:      time.Minute,
		`{ writes = ["a", "t"], shared = ["a", "t"] }`: time.Minute,
	} {
		tr := try(t, fmt.Sprintf(plan, first+second), script{"code": {taking(time.Minute, says("Done."))}})
		outputs(t, tr.run())
		assert.Equal(t, starts, tr.at(1), second)
	}

	result := try(t, fmt.Sprintf(plan, `{ writes = ["a"], shared = ["t"] }`), nil).run()
	assert.Equal(t, run.Failed, result.Status)
	assert.Contains(t, result.Failure.Detail, `has "t", which is not an entry of`)
}
