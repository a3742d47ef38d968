package values_test

import (
	"slices"
	"testing"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func TestCommandArguments(t *testing.T) {
	for _, tt := range []struct {
		text string
		want []string
		line string
	}{
		{"go test ./...", []string{"go", "test", "./..."}, "go test ./..."},
		{"\ufeff go  test -run=Été\r\n", []string{"go", "test", "-run=Été"}, "go test -run=Été"},
		{"true", []string{"true"}, "true"},
		{"make && make test", []string{"sh", "-c", "make && make test"}, "make && make test"},
		{"make\r\nmake test\r\n", []string{"sh", "-c", "make\nmake test"}, "make\nmake test"},
		{"CI=1 npm test", []string{"sh", "-c", "CI=1 npm test"}, "CI=1 npm test"},
		{"exit 1", []string{"sh", "-c", "exit 1"}, "exit 1"},
		{"[ -f go.mod ]", []string{"sh", "-c", "[ -f go.mod ]"}, "[ -f go.mod ]"},
		{`[ "grep", "it's", "" ]`, []string{"grep", "it's", ""}, `grep 'it'\''s' ''`},
		{" ", nil, ""},
	} {
		v, err := values.ParseArg(types.Command, tt.text)
		if err != nil {
			t.Errorf("%q: %v", tt.text, err)
			continue
		}
		var got []string
		for _, word := range v.AsValueSlice() {
			got = append(got, word.AsString())
		}
		if line := values.CommandLine(got); !slices.Equal(got, tt.want) || line != tt.line {
			t.Errorf("%q: got %q, typed as %q; want %q, typed as %q", tt.text, got, line, tt.want, tt.line)
		}
	}
	// This is what a shell leaves of a list that was not quoted.
	if _, err := values.ParseArg(types.Command, "[go,test]"); err == nil {
		t.Error("a malformed list was taken for a command line")
	}
}
