package stdlib

// A Keyword is a word of the expression language that the compiler itself provides.
type Keyword struct {
	Name  string
	Usage string // how it is written
	Doc   string
}

// SpecialForms returns what looks like a function but is not among [Functions],
// because it needs more than its arguments' values.
func SpecialForms() []Keyword {
	return []Keyword{
		{"try", "try(value, fallbacks...)", "The first argument that has a value."},
		{"can", "can(value)", "Whether the argument has a value."},
		{"file", "file(path)", "A file's text, read at compile time. The path is relative to the plan."},
		{
			"templatefile", "templatefile(path, { name = value })",
			"A file's text, as a template that sees only the variables given.",
		},
		{
			"templatestring", "templatestring(template, { name = value })",
			"A string that is known at compile time, as a template that sees only the variables given.",
		},
		{"fileexists", "fileexists(path)", "Whether a file exists at compile time. The path is relative to the plan."},
		{
			"fileset", "fileset(path, pattern)",
			"The names of the files in a directory that match a glob at compile time, relative to that directory.",
		},
		{"filebase64", "filebase64(path)", "A file's exact bytes in Base64, read at compile time."},
		{"filesha256", "filesha256(path)", "The SHA-256 hash of a file's exact bytes, read at compile time."},
	}
}

// TypeWords returns the words that open a type. One without parts is its own Usage.
func TypeWords() []Keyword {
	return []Keyword{
		{"string", "string", "Text."},
		{"number", "number", "A whole number or a fraction."},
		{"bool", "bool", "True or false."},
		{"any", "any", "Anything. It is checked where it is used, during the run."},
		{"patch", "patch", "A workspace's change."},
		{"command", "command", "Of an input only: a program and its arguments, given as a list or as one command line."},
		{"plan", "plan", "Of an agent's `output` only: a plan that the agent writes, for a `call` to run."},
		{"list", "list(string)", "Values of one type, in order."},
		{"set", "set(string)", "Distinct values of one type."},
		{"map", "map(string)", "Values of one type, by name."},
		{"tuple", "tuple([string, number])", "A fixed number of values, each with its own type."},
		{
			"object", "object({ name = string })",
			"Named fields. One that may be absent is written `optional(TYPE, DEFAULT)`.",
		},
		{"enum", `enum("a", "b")`, "One of the strings given."},
	}
}
