package testenv

import (
	"flag"
	"fmt"
	"os"
)

// Sampling reports whether tests that try many generated cases should try only a few.
// They try them all when CI is set.
//
// Call it from a test. The cache of `go test` does not see a variable that is read during initialisation.
func Sampling() bool { return os.Getenv("CI") == "" }

// Samples returns few if [Sampling], and otherwise full.
func Samples(few, full int) int {
	if Sampling() {
		return few
	}
	return full
}

// SamplesFlag defines a flag whose default is [Samples]. It returns a function that gives the value.
func SamplesFlag(name string, few, full int, usage string) func() int {
	value := flag.Int(name, -1, fmt.Sprintf("%s; -1 means %d, or %d if CI is set", usage, few, full))
	return func() int {
		if *value < 0 {
			return Samples(few, full)
		}
		return *value
	}
}
