package runcmd

import (
	"dzplan/cmd/internal/cli"
	"dzplan/runtime/run"
)

// attribute adds --comment and the user's name to the answers given on the command line.
func (rn *runner) attribute(answers []run.Answer) error {
	if len(rn.plan.Answers) == 0 && rn.given("comment") && rn.onDetached == nil {
		return cli.Usagef("--comment goes with the answer to a pause; add --arg PAUSE=ANSWER")
	}
	if len(answers) == 0 {
		return nil
	}
	by := cli.UserName(rn.request.Root)
	for i := range answers {
		answers[i].Comment = rn.comment
		answers[i].By = by
	}
	return nil
}
