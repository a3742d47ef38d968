package cuefront

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/format"

	"dzplan/lang/types"
	"dzplan/stdlib"
)

const schemaHeader = `// The shape of a dzplan plan, written by "dzplan schema". Do not edit it.
//
// It knows which fields there are and what kind of value each takes.
// Expressions, references and the rules are checked by "dzplan lint".

`

const schemaPrelude = `// A string with an HCL expression in it, such as "${input.rounds}".
#Expression: =~"[$%]\\{"

// An HCL template. A number or bool stands for its text.
#Text: string | number | bool

// A duration, such as "90s" or "1h30m".
#Duration: =~"^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$"

`

// Schema returns the CUE schema of a plan. Given a package's name, it only
// defines #File, #Agent and so on, for plans to import. Without one it constrains
// the files beside which it is vetted, and keeps its definitions out of their way.
func Schema(pkg string) ([]byte, error) {
	file := stdlib.PlanFile()
	var w schemaWriter
	w.WriteString(schemaHeader)
	if pkg != "" {
		w.printf("package %s\n\nimport \"struct\"\n\n", pkg)
		w.definitions(file)
		return format.Source([]byte(w.String()))
	}
	w.printf("import \"struct\"\n\n")
	var keywords []string
	for _, b := range file.Blocks {
		keywords = append(keywords, b.Type)
	}
	w.printf("#Dzplan.#File\n\n// There is no other kind of block. " +
		"Keep your own data in _hidden fields or #definitions.\n")
	w.printf("[!~\"^(%s)$\"]: error(\"a plan has no such block\")\n\n#Dzplan: {\n", strings.Join(keywords, "|"))
	w.definitions(file)
	w.printf("}\n")
	return format.Source([]byte(w.String()))
}

type schemaWriter struct{ strings.Builder }

func (w *schemaWriter) printf(format string, args ...any) { fmt.Fprintf(w, format, args...) }

// definitions writes one for the file and for each type of block that can be reached from it.
func (w *schemaWriter) definitions(file *stdlib.Block) {
	w.WriteString(schemaPrelude)
	blocks := []*stdlib.Block{file}
	for i := 0; i < len(blocks); i++ {
		w.definition(blocks[i])
		for _, inner := range blocks[i].Blocks {
			if !slices.Contains(blocks, inner) {
				blocks = append(blocks, inner)
			}
		}
	}
}

func definitionName(b *stdlib.Block) string {
	if b.Type == "" {
		return "#File"
	}
	return "#" + strings.ToUpper(b.Type[:1]) + b.Type[1:]
}

func (w *schemaWriter) definition(b *stdlib.Block) {
	if b.Doc != "" {
		w.printf("// %s\n", b.Doc)
	}
	w.printf("%s: {\n", definitionName(b))
	for _, a := range b.Attrs {
		if a.Required {
			w.printf("// %s\n%s!: %s\n", a.Doc, a.Name, attrConstraint(a))
		} else {
			w.printf("// %s\n%s?: %s\n", a.Doc, a.Name, orNull(attrConstraint(a)))
		}
	}
	if len(b.Attrs) > 0 && len(b.Blocks) > 0 {
		w.printf("\n")
	}
	for _, inner := range b.Blocks {
		switch name := definitionName(inner); {
		case inner.Named && inner.Single:
			w.printf("%s!: {[string]: %s} & struct.MinFields(1) & struct.MaxFields(1)\n", inner.Type, name)
		case inner.Named:
			w.printf("%s?: [string]: %s\n", inner.Type, name)
		default:
			w.printf("%s?: %s\n", inner.Type, name)
		}
	}
	if b.Open {
		w.printf("...\n")
	}
	w.printf("}\n\n")
}

func attrConstraint(a stdlib.Attr) string {
	switch {
	case a.Form == stdlib.Duration:
		return "#Duration | #Expression"
	case a.Form == stdlib.Count:
		return "int & >=1 | #Expression"
	case a.Form == stdlib.Stages:
		return "[...string]"
	case a.Form == stdlib.TypeExpr:
		return "string"
	case a.OneOrMany:
		return fmt.Sprintf("%s | [...%[1]s]", constraint(a.Type))
	}
	return constraint(a.Type)
}

// constraint admits the values of a type, and any expression, which may have it.
func constraint(t *types.Type) string {
	var choices []string
	switch t.Kind {
	case types.KindAny:
		return "_"
	case types.KindString:
		return "#Text"
	case types.KindNumber, types.KindBool:
		choices = []string{string(t.Kind)}
	case types.KindEnum:
		for _, v := range t.Values {
			choices = append(choices, strconv.Quote(v))
		}
	case types.KindList, types.KindSet:
		choices = []string{"[..." + constraint(t.Elem) + "]"}
	case types.KindMap:
		choices = []string{"{[string]: " + constraint(t.Elem) + "}"}
	case types.KindObject:
		var fields []string
		for _, f := range t.Fields {
			mark := "!"
			if f.Optional {
				mark = "?"
			}
			fields = append(fields, f.Name+mark+": "+constraint(f.Type))
		}
		choices = []string{"{" + strings.Join(fields, ", ") + "}"}
	}
	return strings.Join(append(choices, "#Expression"), " | ")
}

// orNull also admits null, which leaves an attribute unset.
func orNull(constraint string) string {
	if constraint == "_" {
		return constraint
	}
	return constraint + " | null"
}
