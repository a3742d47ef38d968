package values

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
)

// shellBuiltins are the first words that only a shell can run.
var shellBuiltins = strings.Fields(`. : alias break case cd command continue eval exec exit export for hash if read readonly
	return set shift source time times trap type ulimit umask unalias unset until wait while`)

// ShellCommand returns the command that runs a script.
func ShellCommand(script string) []string { return []string{"sh", "-c", script} }

// commandOf turns a command line into a command. A line of plain words gets no
// shell, so that a missing program is an error and not a check that says no.
func commandOf(line string) cty.Value {
	line = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(line, "\ufeff"), "\r\n", "\n"))
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if slices.ContainsFunc(words, needsQuotes) || len(words) > 0 && isShellSyntax(words[0]) {
		words = ShellCommand(line)
	}
	elems := make([]cty.Value, len(words))
	for i, word := range words {
		elems[i] = cty.StringVal(word)
	}
	return cty.TupleVal(elems)
}

// CommandLine returns a command as a person would type it.
func CommandLine(command []string) string {
	if len(command) == 3 && slices.Equal(command, ShellCommand(command[2])) {
		return command[2]
	}
	words := slices.Clone(command)
	for i, word := range words {
		if needsQuotes(word) || i == 0 && strings.Contains(word, "=") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func isShellSyntax(first string) bool {
	return strings.Contains(first, "=") || slices.Contains(shellBuiltins, first)
}

func needsQuotes(word string) bool {
	return word == "" || strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:=@%+,", r)
	})
}

// isWrittenAsList tells JSON, even with a typo in it, from a command line such as `[ -f go.mod ]`.
func isWrittenAsList(text string) bool {
	text = strings.TrimPrefix(text, "\ufeff")
	isTest := strings.HasPrefix(text, "[ ") || strings.HasPrefix(text, "[[ ")
	return strings.HasPrefix(text, "[") && (!isTest || json.Valid([]byte(text)))
}
