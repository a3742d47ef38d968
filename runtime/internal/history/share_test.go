package history

import (
	"encoding/json"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStoredReplyIsHeldOnce(t *testing.T) {
	var record Record
	require.NoError(t, json.Unmarshal([]byte(`{"facts": [
		{"opened": {"version": 1}},
		{"stage": "ask", "started": {"kind": "agent"}},
		{"stage": "ask", "calling": {}},
		{"stage": "ask", "replied": {"reply": {"text": "Done."}}},
		{"stage": "ask", "called": {}},
		{"stage": "ask", "ended": {"state": "ok", "text": "Done."}},
		{"stage": "ask", "started": {"kind": "agent"}},
		{"stage": "ask", "ended": {"state": "ok", "text": "Other."}}
	]}`), &record))
	var h History
	require.NoError(t, h.Add(record))
	assert.Same(t, unsafe.StringData(h.Fact(4).Replied.Reply.Text), unsafe.StringData(h.Fact(6).Ended.Text))
	assert.Equal(t, "Other.", h.Instances["ask"].Ended.Text)
}
