package testenv

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/internal/modules"
)

// PinModule leaves the project at root as `dzplan get` would, had it fetched one repository
// that holds one file. It returns that file's git source, and the path of its copy.
func PinModule(t testing.TB, root, name, content string) (source, path string) {
	t.Helper()
	pin := modules.Pin{Module: modules.Module{URL: "https://plans.example/lib.git", Ref: "v1"}, Commit: strings.Repeat("a", 40)}
	path = filepath.Join(pin.Dir(root), name)
	WriteFile(t, path, content)
	var err error
	pin.Digest, err = modules.Digest(pin.Dir(root))
	require.NoError(t, err)
	lock, err := modules.Lock{pin.Module: pin}.Encode()
	require.NoError(t, err)
	WriteFile(t, filepath.Join(root, modules.LockFile), string(lock))
	WriteFile(t, filepath.Join(root, ".dzplan", ".gitignore"), "*\n")
	return modules.Prefix + pin.URL + "//" + name + "?ref=" + pin.Ref, path
}
