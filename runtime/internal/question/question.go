// Package question asks a host's audience for the answer to a pause.
package question

import (
	"context"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/runtime/run"
)

// Ask asks for an answer of the hold's type, and then for a comment if the plan reads one.
func Ask(ctx context.Context, audience run.Audience, hold run.Hold) (run.Answer, error) {
	answer := run.Answer{Pause: ir.Pattern(hold.Stage), By: audience.By}
	var err error
	answer.Text, err = audience.Ask(ctx, hold)
	if err == nil {
		_, err = values.ParseArg(hold.Answer, answer.Text)
	}
	if err == nil && hold.TakesComment {
		hold.IsComment = true
		hold.Answer = types.String
		answer.Comment, err = audience.Ask(ctx, hold)
	}
	return answer, err
}
