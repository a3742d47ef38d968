package effect

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryEffectCanBeDecoded(t *testing.T) {
	require.Len(t, all(), reflect.TypeFor[Handler]().NumMethod(), "list the new effect in all()")
	for _, e := range all() {
		sent := Order{Header: Header{ID: 7, Stage: "a", Name: "a"}, Effect: e}
		encoded, err := json.Marshal(sent)
		require.NoError(t, err)
		var received Order
		require.NoError(t, json.Unmarshal(encoded, &received))
		assert.Equal(t, sent, received)
	}
}

func TestTheStoredFormIsKept(t *testing.T) {
	const (
		storedOrder   = `{"id":3,"stage":"wait","name":"wait","try":1,"barrier":{"files":["*.md"],"interval":1,"timeout":2}}`
		storedOutcome = `{"id":3,"interrupted":true,"changed":["a.md"]}`
	)
	var order Order
	require.NoError(t, json.Unmarshal([]byte(storedOrder), &order))
	outcome := order.NewOutcome()
	require.NoError(t, json.Unmarshal([]byte(storedOutcome), &outcome))
	assert.Equal(t, &Barrier{Files: []string{"*.md"}, Interval: 1, Timeout: 2}, order.Effect)
	assert.Equal(t, &BarrierResult{Matches: []FileName{"a.md"}}, outcome.Result)

	encoded, err := json.Marshal([]any{order, outcome})
	require.NoError(t, err)
	assert.Equal(t, "["+storedOrder+","+storedOutcome+"]", string(encoded))
}

func TestNoToolsIsNotTheDefaultTools(t *testing.T) {
	for _, tools := range [][]string{nil, {}, {"Read"}} {
		encoded, err := json.Marshal(Order{Effect: &Call{Tools: tools}})
		require.NoError(t, err)
		var received Order
		require.NoError(t, json.Unmarshal(encoded, &received))
		assert.Equal(t, tools, received.Effect.(*Call).Tools)
	}
}
