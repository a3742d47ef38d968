//go:build !gitleaks

package secrets

import (
	"testing"

	"dzplan/test/testenv"
)

// The tests that import gitleaks have a build tag, because its dependencies are slow to compile.
func TestAgainstGitleaks(t *testing.T) {
	testenv.Missing(t, "the comparison with gitleaks needs -tags gitleaks")
}
