package compiler

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/internal/vendors"
	"dzplan/lang/diag"
)

// backends checks the backend blocks of a plan or project file.
func (c *checker) backends(top *block) []*ir.Backend {
	var backends []*ir.Backend
	for _, b := range c.distinct(top, "backend") {
		c.constants(b)
		backend := backendOf(b)
		backend.Dir = c.loader.directory(c.where)
		c.complete(backend, b)
		c.checkFamilies(backend, b)
		if c.where.module != nil && runsRelativePath(backend) {
			c.report(diag.Errorf(ruleid.Schema, b.expr("command").Range, "a backend of a git source cannot run the relative path %q",
				backend.Command[0]).WithFix("name a program on PATH; a run does not use the files of a git source"))
		}
		backends = append(backends, backend)
	}
	return backends
}

// builtin returns the built-in backend that a block adjusts, or nil.
func builtin(b *block) *ir.Backend {
	base := (&ir.Program{Backends: ir.Builtins()}).Backend(b.name)
	// Such a block declared a `command` backend before its name was built in.
	if base != nil && base.Family == vendors.ByModel && b.isSet("family") && b.isSet("command") {
		return nil
	}
	return base
}

func backendOf(b *block) *ir.Backend {
	base := cmp.Or(builtin(b), &ir.Backend{Protocol: vendors.DefaultProtocol})
	backend := &ir.Backend{
		Name:      b.name,
		Protocol:  cmp.Or(b.text("protocol"), base.Protocol),
		Family:    cmp.Or(strings.ToLower(b.text("family")), base.Family),
		Command:   b.texts("command"),
		URL:       b.text("url"),
		Model:     b.text("model"),
		ConfigDir: b.text("config_dir"),
		KeyEnv:    b.text("key_env"),
		PassEnv:   b.texts("pass_env"),
		DropEnv:   b.texts("drop_env"),
		Billing:   b.text("billing"),
		Range:     b.at,
	}
	if cli, ok := vendors.CLI(backend.Protocol); ok && backend.Command == nil {
		backend.Command = slices.Clone(cli.Command)
	}
	backend.Env = b.textMap("env")
	backend.Families = b.textMap("families")
	if price, ok := b.constant("price"); ok {
		backend.Price = &ir.Price{}
		backend.Price.Input, _ = price.GetAttr("input").AsBigFloat().Float64()
		backend.Price.Output, _ = price.GetAttr("output").AsBigFloat().Float64()
	}
	if n, ok := b.constant("max_parallel"); ok {
		backend.MaxParallel, _ = values.Int(n) // it has been validated
	}
	return backend
}

func (c *checker) checkFamilies(backend *ir.Backend, b *block) {
	if len(backend.Families) == 0 {
		return
	}
	at := b.expr("families").Range
	if backend.Family != vendors.ByModel {
		c.report(diag.Errorf(ruleid.Schema, at, "%s has `families`, but all its models are of family %s", b, backend.Family).
			WithFix("set family = %q", vendors.ByModel))
	}
	for _, glob := range slices.Sorted(maps.Keys(backend.Families)) {
		if err := vendors.CheckModelGlob(glob); err != nil {
			c.report(diag.Errorf(ruleid.TypeMismatch, at, "%q is not a glob of model ids: %v", glob, err).
				WithFix(`write an id, with * for any text, such as "acme-*"`))
		}
		if family := vendors.NormalizeFamily(backend.Families[glob]); family == "" || family == vendors.ByModel {
			c.report(diag.Errorf(ruleid.TypeMismatch, at, "`families` gives %q no family", glob).
				WithFix(`name the maker of those models, such as "openai"`))
		}
	}
}

// complete reports what a backend's protocol needs and its block lacks.
func (c *checker) complete(backend *ir.Backend, b *block) {
	need := func(name, fix string) {
		if !b.isSet(name) {
			c.report(diag.Errorf(ruleid.Schema, b.at, "%s is missing the attribute %q", b, name).WithFix("%s", fix))
		}
	}
	if backend.Family == "" {
		need("family", `add family = "NAME", the maker of its models, so that reviews can be kept from their authors`)
		backend.Family = b.name // so that a Partial program has no errors that follow from this one
	}
	if _, ok := b.constant("protocol"); !ok && b.isSet("protocol") {
		return
	}
	switch vendors.ProtocolNamed(backend.Protocol).Requires {
	case vendors.NeedsNothing:
	case vendors.NeedsCommand:
		need("command", `add command = ["PROGRAM"], or set another protocol`)
	case vendors.NeedsURL:
		need("url", `add url = "http://localhost:11434/v1", or wherever the API is`)
	}
	c.checkAddress(b, backend.URL)
}

func (c *checker) checkAddress(b *block, address string) {
	if address != "" && !isHTTPAddress(address) {
		c.report(diag.Errorf(ruleid.TypeMismatch, b.expr("url").Range, "url is not an HTTP address").
			WithFix("start it with http:// or https://"))
	}
}

// textMap returns a constant map of texts without its nulls, or nil if it is empty or not set.
func (b *block) textMap(name string) map[string]string {
	v, ok := b.constant(name)
	if !ok || v.LengthInt() == 0 {
		return nil
	}
	texts := map[string]string{}
	for key, value := range v.AsValueMap() {
		if !value.IsNull() {
			texts[key] = value.AsString()
		}
	}
	return texts
}

func isHTTPAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

var sharedBackend = sharedBlock[ir.Backend]{
	title:    "the backend",
	identify: func(b *ir.Backend) (string, *diag.Range) { return b.Name, &b.Range },
	ignore:   clearUnusedDir,
}

// backends merges the backends of the project, of the plans and of dzplan
// itself, in the order of [ir.Program.Backends]. A plan's wins over the project's.
func (l *loader) backends(project []*ir.Backend) []*ir.Backend {
	all := sharedBackend.merge(l, l.declared, project)
	isDeclared := func(builtin *ir.Backend) bool {
		return slices.ContainsFunc(all, func(b *ir.Backend) bool { return b.Name == builtin.Name })
	}
	return append(all, slices.DeleteFunc(ir.Builtins(), isDeclared)...)
}

func runsRelativePath(b *ir.Backend) bool {
	return len(b.Command) > 0 && !isAbsolute(b.Command[0]) && strings.Contains(b.Command[0], "/")
}

// clearUnusedDir clears a backend's directory, unless that decides which program it runs.
func clearUnusedDir(b *ir.Backend) {
	if !runsRelativePath(b) {
		b.Dir = ""
	}
}
