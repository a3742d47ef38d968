package cli

import (
	"errors"
	"strings"

	"dzplan/runtime/run"
)

// WithExitCode gives a host's failure that the command line caused the exit status that run gives it.
// As run does, it leaves the reason "usage" out of the message.
func WithExitCode(err error) error {
	failure, named := errors.AsType[*run.Failure](err)
	switch {
	case !named:
		return err
	case failure.Reason == run.BadUsage:
		return Usagef("%s", strings.Replace(err.Error(), failure.Error(), failure.Detail, 1))
	case failure.Reason == run.RunNotFound, failure.Reason == run.NotARepository:
		return Usagef("%w", err)
	}
	return err
}
