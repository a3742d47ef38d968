package compiler

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

// notifiers checks the notify blocks of a plan or project file.
func (c *checker) notifiers(top *block) []*ir.Notifier {
	var notifiers []*ir.Notifier
	for _, b := range c.distinct(top, "notify") {
		c.constants(b)
		n := &ir.Notifier{
			Name: b.name, On: b.texts("on"), Command: b.texts("command"), Env: b.textMap("env"), PassEnv: b.texts("pass_env"),
			Timeout: cmp.Or(b.text("timeout"), b.spec.Attr("timeout").Default.AsString()), Range: b.at,
		}
		if len(n.On) == 0 {
			for _, event := range b.spec.Attr("on").Default.AsValueSlice() {
				n.On = append(n.On, event.AsString())
			}
		}
		notifiers = append(notifiers, n)
	}
	return notifiers
}

// notifiers merges the notify blocks of the project and of the plans. A plan's wins over the project's.
func (l *loader) notifiers(project []*ir.Notifier) []*ir.Notifier {
	merged := map[string]*ir.Notifier{}
	for _, n := range l.declaredNotifiers {
		if other := merged[n.Name]; other != nil && !sameNotifier(*n, *other) {
			l.report(diag.Errorf(ruleid.Schema, n.Range, "two plans declare notify %q differently", n.Name).
				WithRelated(other.Range, "the other is here").
				WithFix("rename one of them, or declare it once in %s", projectFile))
		}
		merged[n.Name] = n
	}
	for _, n := range project {
		merged[n.Name] = cmp.Or(merged[n.Name], n)
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b *ir.Notifier) int { return cmp.Compare(a.Name, b.Name) })
}

func sameNotifier(a, b ir.Notifier) bool {
	a.Range = b.Range
	return reflect.DeepEqual(a, b)
}
