package compiler

import (
	"cmp"

	"dzplan/compiler/ir"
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

// notifiers merges the notify blocks of the project and of the plans.
func (l *loader) notifiers(project []*ir.Notifier) []*ir.Notifier {
	return sharedBlock[ir.Notifier]{
		title:    "notify",
		identify: func(b *ir.Notifier) (string, *diag.Range) { return b.Name, &b.Range },
	}.merge(l, l.declaredNotifiers, project)
}
