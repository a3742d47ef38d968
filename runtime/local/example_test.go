package local_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"dzplan/compiler"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/render"
	"dzplan/runtime/backend"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// shout is a backend that answers with its prompt in capitals.
type shout struct{}

func (shout) Status(backend.Setup) backend.Status { return backend.Status{Installed: true} }

func (shout) Call(_ context.Context, req backend.Request) backend.Reply {
	return backend.Reply{Text: strings.ToUpper(req.Prompt)}
}

const greeting = `
plan "greet" {}

backend "loud" {
  protocol = "custom"
  family   = "noise"
}

agent "hello" {
  model  = "loud"
  prompt = "hello"
}

output "text" {
  value = agent.hello.text
}
`

// This compiles, lints, draws and runs a plan, on a backend of its own.
func Example() {
	root, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	if err := os.WriteFile(filepath.Join(root, "greet.plan.hcl"), []byte(greeting), 0o644); err != nil {
		log.Fatal(err)
	}

	program, faults := compiler.Compile("greet.plan.hcl", compiler.Options{Dir: root})
	if program != nil {
		faults = append(faults, lint.Check(program, lint.Options{}).Diagnostics...)
	}
	if faults.Has(diag.Error) {
		log.Fatal(faults)
	}

	ctx := context.Background()
	if err := render.Write(ctx, os.Stdout, program, render.Options{Format: render.Text}); err != nil {
		log.Fatal(err)
	}

	host := local.New(root, local.Options{Drivers: map[string]backend.Driver{"loud": shout{}}})
	result, err := host.Start(ctx, run.Start{Program: program})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, string(result.Outputs["text"]))
	// Output:
	// greet
	// └─ ● agent hello  [noise] loud
	// completed "HELLO"
}
