package git

import (
	"errors"
	"strings"
	"syscall"

	"dzplan/runtime/run"
)

// ClassifyDiskFull turns an error caused by a full disk into a [run.StorageFailed]
// failure, from which a run can be resumed. It is meant to be deferred.
func ClassifyDiskFull(err *error) {
	if *err == nil || errors.As(*err, new(*run.Failure)) {
		return
	}
	// Git reports only text, and some of its messages leave out the cause.
	for _, sign := range []string{
		syscall.ENOSPC.Error(), syscall.EDQUOT.Error(), syscall.EFBIG.Error(), "file size limit exceeded",
		"write error", "unable to write", "couldn't write", "could not write", "failed to write",
	} {
		if strings.Contains(strings.ToLower((*err).Error()), sign) {
			*err = run.Failf(run.StorageFailed, "%v", *err)
			return
		}
	}
}
