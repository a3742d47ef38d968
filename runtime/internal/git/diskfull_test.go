package git

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
)

func TestDiskFullMessages(t *testing.T) {
	for message, full := range map[string]bool{
		"git checkout-index: error: unable to write file a.txt (exit status 1)":                  true,
		"git fast-import: fatal: sha1 file 'pack/tmp_pack_uO7fs4' write error. Out of diskspace": true,
		"git update-ref: fatal: cannot update ref 'refs/heads/main': couldn't write 'main.lock'": true,
		"git commit-tree: fatal: No space left on device":                                        true,
		"git fast-import:  (signal: file size limit exceeded)":                                   true,
		"git commit-tree: error: gpg failed to sign the data":                                    false,
	} {
		err := errors.New(message)
		ClassifyDiskFull(&err)
		assert.Equal(t, full, errors.As(err, new(*run.Failure)), message)
	}
}
