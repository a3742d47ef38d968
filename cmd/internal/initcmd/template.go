package initcmd

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	gotemplate "text/template"

	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/lang"
)

//go:embed templates
var sources embed.FS

// A template is the files templates/NAME.*.tmpl.
type template struct {
	name, summary      string
	tryArgs, tryEffect string // of the run with scripted replies
	realArgs           string
}

func templates() []template {
	const (
		try    = ` --arg task="Say hello"`
		effect = ", which add the file dzplan-hello.txt"
		task   = ` --arg task="WHAT TO CHANGE"`
	)
	return []template{
		{"fix", "change the code until the tests pass and another vendor approves", try, effect, task},
		{"review", "test your uncommitted change, and have another vendor review it", "", "", ""},
		{"race", "have several models attempt a task, and apply the best attempt", try, effect, task},
	}
}

// values are what a template is filled in with.
type values struct {
	Tests   tests
	Debt    bool
	Sandbox bool        // one can start here
	Only    *ir.Backend // if one vendor alone is installed
}

// SameFamily is the value of a review's same_family.
func (v values) SameFamily() string {
	if v.Debt {
		return "debt"
	}
	return "refuse"
}

// Authors guesses whose models wrote a person's change.
func (v values) Authors() []string {
	if v.Only != nil {
		return []string{v.Only.Family}
	}
	return []string{vendors.Backends()[0].Family}
}

// Coders are the routes that write, in order of preference.
func (v values) Coders() []string {
	if v.Only != nil && v.Only.Range.File != "" {
		return []string{v.Only.Name}
	}
	routes := vendors.BackendNames()
	for i, b := range vendors.Backends() {
		if len(b.ModelAliases) > 0 {
			routes[i] = b.ModelAliases[0]
		}
	}
	return routes
}

// Racers are the routes of a race, in which one vendor must run against itself.
func (v values) Racers() []string {
	if v.Only != nil {
		return []string{v.Only.Name, v.Only.Name}
	}
	return vendors.BackendNames()
}

type file struct {
	name string
	text []byte
}

// render returns the plan, its tests and its scripted replies, formatted.
func (t template) render(v values, cue bool) (files []file, err error) {
	root := gotemplate.New("").Delims("<%", "%>").Funcs(gotemplate.FuncMap{"list": list})
	all, err := root.ParseFS(sources, "templates/"+t.name+".*")
	if err != nil {
		return nil, err
	}
	plan := t.name + ".plan.hcl"
	if cue {
		plan = t.name + ".plan.cue"
	}
	for _, name := range []string{plan, t.name + ".test.hcl", t.name + ".mock.hcl"} {
		var b bytes.Buffer
		if err := all.ExecuteTemplate(&b, name+".tmpl", v); err != nil {
			return nil, err
		}
		text, diags := lang.Format(name, b.Bytes())
		if diags != nil {
			return nil, fmt.Errorf("nothing was written: %s", diags[0])
		}
		files = append(files, file{name, text})
	}
	return files, nil
}

// list returns a list literal that is valid in both HCL and CUE, with template
// sequences escaped.
func list(texts []string) (string, error) {
	literal := strings.NewReplacer("${", "$${", "%{", "%%{")
	var quoted []string
	for _, text := range texts {
		var b strings.Builder
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(literal.Replace(text)); err != nil {
			return "", err
		}
		quoted = append(quoted, strings.TrimSpace(b.String()))
	}
	return "[" + strings.Join(quoted, ", ") + "]", nil
}
