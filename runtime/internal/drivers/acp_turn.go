package drivers

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"

	"github.com/coder/acp-go-sdk"

	"dzplan/internal/schema"
	"dzplan/runtime/backend"
)

// maxRefusedTurns is how often an agent may end its turn at a refused tool call.
const maxRefusedTurns = 4

// converse opens the session and sends the prompt. Most agents end their turn
// when a tool call is refused, so it then tells the agent to go on.
func (c *acpClient) converse(ctx context.Context) (acp.StopReason, error) {
	if err := c.initialize(ctx); err != nil {
		return "", err
	}
	message, fault := c.message()
	if fault != nil {
		return "", faultError{fault}
	}
	opened, err := c.open(ctx)
	if err == nil {
		err = c.configure(ctx, opened)
	}
	if err != nil {
		return "", err
	}
	recordLeftovers(ctx, c.req, c.leftovers())
	for turns := 1; ; turns++ {
		c.beginTurn()
		response, err := acp.SendRequest[acpResponse](c.conn, ctx, acp.AgentMethodSessionPrompt,
			acp.PromptRequest{SessionId: c.id, Prompt: message})
		refused := c.endTurn(response, c.agent.is("opencode"))
		ended := response.StopReason == acp.StopReasonEndTurn || response.StopReason == acp.StopReasonCancelled
		switch {
		case err != nil || refused == "" || !ended:
			return response.StopReason, err
		case turns == maxRefusedTurns:
			return "", faultError{faultf(backend.Rejected,
				"the agent does not go on without %q, which the stage does not allow; see its `writes` and `tools`", refused)}
		}
		message = []acp.ContentBlock{acp.TextBlock(fmt.Sprintf(
			"The tool call %q was refused, and nobody is here to allow it. Finish the task without it.", refused))}
	}
}

// message returns the prompt, with whatever the agent cannot be given in another way.
func (c *acpClient) message() ([]acp.ContentBlock, *backend.Fault) {
	req := c.req
	prompt := req.Prompt
	if !c.takesDirectories() {
		var fault *backend.Fault
		prompt, fault = inlineAttachments(req)
		if fault != nil {
			return nil, fault
		}
	} else if req.Access == backend.Review {
		prompt += "\n\nThe workspace is " + req.Dir + "."
	}
	if c.system != "" && !c.takesSystemPrompt() {
		prompt = "<instructions>\n" + c.system + "\n</instructions>\n\n" + prompt
	}
	blocks := []acp.ContentBlock{acp.TextBlock(escapeSlashCommand(schema.Plain.Ask(prompt, req.Output)))}
	for _, image := range req.Images {
		data, err := os.ReadFile(image.Path)
		if err != nil {
			return nil, failedReply(err).Fault
		}
		blocks = append(blocks, acp.ImageBlock(base64.StdEncoding.EncodeToString(data), image.MediaType))
	}
	return blocks, nil
}

// acpTurnState is what the updates of one turn have shown.
type acpTurnState struct {
	refused  string        // the tool call that was refused last, if the model has said nothing since
	problem  string        // an error that came as text, likewise
	rounds   int64         // of tool calls; each follows one request to the model
	chunks   backend.Usage // the tokens of each request, as Qwen Code gives them
	contexts int64         // the sum of the context's sizes, which is all that codex-acp gives
}

// beginTurn makes the updates count from now on. Earlier ones replay a loaded session.
func (s *acpSession) beginTurn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prompted = true
	s.turn = acpTurnState{}
	s.answer = replyBuilder{}
	clear(s.calls)
}

// endTurn adds up the turn's tokens, and returns the refused tool call at which it ended, if any.
func (s *acpSession) endTurn(response acpResponse, countsLastRequest bool) (refused string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if models := response.Meta.Quota.Models; len(models) > 0 {
		s.model = models[len(models)-1].Model
	}
	u := response.Usage
	output := u.OutputTokens
	if u.ThoughtTokens != nil && u.TotalTokens >= u.InputTokens+output+*u.ThoughtTokens {
		output += *u.ThoughtTokens
	}
	input := max(u.InputTokens, u.TotalTokens-output)
	requests := s.turn.rounds
	if s.turn.refused == "" {
		requests++
	}
	switch {
	case input+output == 0 && s.turn.chunks.Input > 0:
		input = s.turn.chunks.Input
		output = s.turn.chunks.Output
	case input+output == 0 && s.turn.contexts > 0 && s.answered:
		input = s.turn.contexts
		output = estimateTokens(s.answer.text.Len())
	case countsLastRequest && requests > 1: // the last has the longest input
		input *= requests
		output *= requests
		s.notice("the agent reports the tokens of its last request only, so those of the others are estimated")
	}
	s.usage.Input += input
	s.usage.Output += output
	if s.turn.problem != "" {
		return ""
	}
	return s.turn.refused
}
