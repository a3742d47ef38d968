package flow_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/temporal/internal/flow"
)

func TestAValueOfAnySizeIsRecorded(t *testing.T) {
	for _, size := range []int{1, flow.MaxInline, 9 << 17} {
		noise := make([]byte, size) // which does not compress
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		want, err := json.Marshal(noise)
		require.NoError(t, err)

		env := newEnvironment(func(flow.Job) (flow.Report, error) { return flow.Report{}, nil })
		env.ExecuteWorkflow(func(ctx workflow.Context) (bool, error) {
			got, _, err := flow.RecordValue(ctx, func() any { return noise })
			return string(got) == string(want), err
		})
		var same bool
		require.NoError(t, env.GetWorkflowResult(&same))
		assert.True(t, same, "%d bytes", size)
	}
}
