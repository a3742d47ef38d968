package layout

import (
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// Every later release must keep what api.txt lists. DZPLAN_UPDATE=1 adds lines
// to it and never removes one, so a removal or a change always fails.
func TestExportedAPI(t *testing.T) {
	data, err := os.ReadFile("api.txt")
	require.NoError(t, err)
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	current := describeAPI(productPackages(t))

	added := without(current, promised)
	if gone := without(promised, current); len(gone) > 0 {
		t.Fatalf("released API was removed or changed; restore it:\n%s\n\nnot in api.txt:\n%s",
			strings.Join(gone, "\n"), strings.Join(added, "\n"))
	}
	if testenv.Updating() {
		testenv.WriteFile(t, "api.txt", strings.Join(current, "\n")+"\n")
	} else if len(added) > 0 {
		t.Errorf("new exported API; unexport it, or promise it with DZPLAN_UPDATE=1:\n%s", strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// An apiList describes the API as a user sees it, with one line for each
// declaration, field and method. It leaves out what may change freely: the names
// of parameters, and the internal package in which an aliased type is defined.
type apiList struct {
	lines []string
	names map[*types.TypeName]string // what users call each of our types
}

func describeAPI(packages []pkg) []string {
	var exported []types.Object
	for _, p := range packages {
		if !isPublic(p.Package) {
			continue
		}
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
			}
		}
	}

	list := apiList{names: map[*types.TypeName]string{}}
	for _, object := range exported {
		named, ok := types.Unalias(object.Type()).(*types.Named)
		if _, isType := object.(*types.TypeName); !isType || !ok {
			continue
		}
		if definition := named.Obj(); definition == object || isHidden(definition) && list.names[definition] == "" {
			list.names[definition] = qualified(object)
		}
	}
	for _, object := range exported {
		list.declaration(object)
	}
	slices.Sort(list.lines)
	return list.lines
}

func isPublic(p *types.Package) bool {
	return p.Name() != "main" && !slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

// isHidden reports whether a type is ours and users cannot refer to it by its own name.
func isHidden(name *types.TypeName) bool {
	return name.Pkg() != nil && under(name.Pkg().Path(), "dzplan") && (!isPublic(name.Pkg()) || !name.Exported())
}

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), "dzplan/") + "." + object.Name()
}

func (l *apiList) add(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func (l *apiList) declaration(object types.Object) {
	name := qualified(object)
	switch object := object.(type) {
	case *types.Const:
		l.add("%s: const %s = %s", name, l.typeString(object.Type()), object.Val().ExactString())
	case *types.Var:
		l.add("%s: var %s", name, l.typeString(object.Type()))
	case *types.Func:
		l.add("%s: %s", name, l.typeString(object.Type()))
	case *types.TypeName:
		if target := l.typeString(object.Type()); target != name {
			l.add("%s: type = %s", name, target)
		} else {
			l.definition(name, types.Unalias(object.Type()))
		}
	}
}

func (l *apiList) definition(name string, t types.Type) {
	switch underlying := t.Underlying().(type) {
	case *types.Interface: // one line, since a new method breaks the types that implement it
		l.add("%s: type %s", name, l.typeString(underlying))
		return
	case *types.Struct:
		l.add("%s: type struct", name)
		l.fields(name, underlying)
	default:
		l.add("%s: type %s", name, l.typeString(underlying))
	}
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		method := selection.Obj()
		if !method.Exported() {
			continue
		}
		receiver := "pointer"
		if types.NewMethodSet(t).Lookup(nil, method.Name()) != nil {
			receiver = "value"
		}
		l.add("%s.%s: %s method %s", name, method.Name(), receiver, l.typeString(method.Type()))
	}
}

func (l *apiList) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if field.Exported() {
			l.add("%s.%s: %s", owner, field.Name(), l.fieldString(field, s.Tag(i)))
		} else if promoted, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			l.fields(owner, promoted)
		}
	}
}

func (l *apiList) fieldString(field *types.Var, tag string) string {
	text := "field " + l.typeString(field.Type())
	if field.Embedded() {
		text = "embedded " + text
	}
	if tag != "" {
		text += " `" + tag + "`"
	}
	return text
}

func (l *apiList) typeString(t types.Type) string {
	var parts []string
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		for argument := range t.TypeArgs().Types() {
			parts = append(parts, l.typeString(argument))
		}
		if len(parts) > 0 {
			return l.typeName(t) + "[" + strings.Join(parts, ", ") + "]"
		}
		return l.typeName(t)
	case *types.Pointer:
		return "*" + l.typeString(t.Elem())
	case *types.Slice:
		return "[]" + l.typeString(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), l.typeString(t.Elem()))
	case *types.Map:
		return "map[" + l.typeString(t.Key()) + "]" + l.typeString(t.Elem())
	case *types.Tuple:
		for variable := range t.Variables() {
			parts = append(parts, l.typeString(variable.Type()))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case *types.Signature:
		text := "func" + l.typeString(t.Params())
		if t.Variadic() {
			text = strings.TrimSuffix(text, ")") + "...)"
		}
		if t.Results().Len() > 0 {
			text += " " + l.typeString(t.Results())
		}
		return text
	case *types.Struct:
		for i := range t.NumFields() {
			parts = append(parts, t.Field(i).Name()+" "+l.fieldString(t.Field(i), t.Tag(i)))
		}
		return "struct{" + strings.Join(parts, "; ") + "}"
	case *types.Interface:
		for method := range t.Methods() {
			if method.Exported() {
				parts = append(parts, method.Name()+" "+l.typeString(method.Type()))
			} else {
				parts = append(parts, "unexported")
			}
		}
		return "interface{" + strings.Join(slices.Compact(parts), "; ") + "}"
	default:
		return t.String()
	}
}

// typeName returns the name that users know a type by. A hidden type that the
// API leads to is part of the API, so it is listed when it is first met.
func (l *apiList) typeName(t *types.Named) string {
	if !isHidden(t.Obj()) {
		return qualified(t.Obj())
	}
	if l.names[t.Obj()] == "" {
		l.names[t.Obj()] = "(hidden)." + t.Obj().Name()
		l.definition(l.names[t.Obj()], t)
	}
	return l.names[t.Obj()]
}
