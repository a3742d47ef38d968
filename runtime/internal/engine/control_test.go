package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/run"
)

func TestACancelCleansUpARunThatItsHostWasSuspending(t *testing.T) {
	tr := try(t, upAndDown, script{"test": {slow}})
	tr.Watch = func(step engine.Step) bool {
		for _, o := range step.Orders {
			if o.Stage == "test" && effect.TakesServices(o.Effect) {
				tr.Send(engine.Interrupt{Suspend: true})
				tr.Send(engine.Message{Message: run.Message{ID: "1", Kind: run.CancelMessage}})
			}
		}
		return true
	}
	assert.Equal(t, run.Interrupted, tr.run().Status)
	assert.Equal(t, []string{"up", "code claude", "test", "down"}, tr.ran())
}

func TestAMessagesTextMayHave64KiB(t *testing.T) {
	text := strings.Repeat("x", 64<<10)
	assert.NoError(t, engine.CheckMessage(run.Message{ID: "1", Kind: run.AnswerMessage, Stage: "ask", Text: text, Comment: text}))
	for _, m := range []run.Message{
		{ID: "1", Kind: run.SteerMessage, Text: text + "x"},
		{ID: "1", Kind: run.AnswerMessage, Stage: "ask", Text: "yes", Comment: text + "x"},
	} {
		assert.ErrorContains(t, engine.CheckMessage(m), "over the limit of 64 KiB")
	}
}
