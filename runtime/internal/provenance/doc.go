// Package provenance answers, from a run's history alone, what changed, who wrote
// each path, which verdicts saw exactly this content, and what is owed. The
// engine, the summary and the commands all ask it, so they cannot disagree.
//
// It decides on content and not on what a plan declares. The history names
// trees and lists the differences between them, which gives the content of any
// path in any of those trees. Each call, command or apply is a span: a stretch
// of the history with a tree before it and a tree after. A path's authors are
// those of the spans in which it changed. A verdict is about the tree with which
// its span began.
//
// For example, with the base T0 and the rule `every exec after fresh review`:
//
//	T0 → T1  agent, family a    x: x0 → x1
//	T1       review, family b   shown T0 → T1, passes
//	T1 → T2  check              creates y
//	T2 → T3  no span            x: x1 → x2
//
// At T2 the change is x alone, since y is an artifact of the check. A passed
// review was shown x0 → x1, so the rule holds. At T3, x has the author a and
// was edited by a person. No review was shown a diff that ends in x2, so there
// is a [Gap].
//
// Had T3 put x back to x0, the agent's work would be missing: see [Index.WorkToVerify]
// and [MissingChange].
package provenance
