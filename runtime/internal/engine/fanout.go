package engine

import (
	"fmt"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type fanout struct {
	*Engine
	task  *task
	items []*item
	need  int         // how many must succeed
	base  history.Seq // what every item rests on

	begun, ended int
	lost         int // items that have failed, or are about to
}

// An item is one element of a fanout's collection, and what became of it.
type item struct {
	fanout     *fanout
	label      string // its key in addresses
	key, value cty.Value

	lost   bool
	result cty.Value
	outcome
}

func (e *Engine) fanout(t *task) {
	o := &fanout{Engine: e, task: t}
	if failure := o.list(); failure != nil {
		e.fail(t, failure)
		return
	}
	e.container(t, uncapped, len(o.items), func() {
		o.base = t.stamp
		for range min(t.args.count("parallel"), len(o.items)) {
			o.begin()
		}
		if len(o.items) == 0 {
			o.join()
		}
	})
}

// list works out the items and the join, before any item starts.
func (o *fanout) list() *run.Failure {
	args := o.task.args
	over := args["over"]
	if !over.CanIterateElements() {
		return run.Failf(run.BadValue, "`over` is not a list, set or map")
	}
	most := limits.Items
	if args.has("max_items") {
		most = min(most, args.count("max_items"))
	}
	if n := over.LengthInt(); n > most {
		return run.Failf(run.TooManyItems, "it has %d items and may have %d", n, most)
	}
	for it := over.ElementIterator(); it.Next(); {
		key, value := it.Element()
		label := strconv.Itoa(len(o.items))
		if !key.IsNull() && key.Type() == cty.String {
			label = key.AsString()
		}
		o.items = append(o.items, &item{fanout: o, label: label, key: key, value: value})
	}

	var all bool
	if o.need, all, _ = kind.Quorum(args.text("join")); all {
		o.need = len(o.items)
	}
	if o.need > len(o.items) {
		return run.Failf(run.JoinUnmet, "it has %d items and the join needs %d, so none was started", len(o.items), o.need)
	}
	return nil
}

// begin starts the next item.
func (o *fanout) begin() {
	t, it := o.task, o.items[o.begun]
	o.begun++
	f := t.body(t.addr.At(it.label), t.lineage.At(it.label))
	f.item, f.stamp = it, o.base
	o.enter(f, func(out outcome) {
		if it.outcome = out; out.complete() {
			it.result, it.failure = f.result()
		}
		if it.failure != nil {
			it.lose()
		}
		if o.ended++; o.begun < len(o.items) {
			o.begin()
		} else if o.ended == len(o.items) {
			o.join()
		}
	})
}

func (it *item) lose() {
	if !it.lost {
		it.lost = true
		it.fanout.lost++
	}
}

// spare reports whether the item may fail for want of a route, where the run
// would otherwise pause, and if so counts it as lost. If its own fanout cannot do
// without it, one further out may be able to do without that whole fanout.
func (it *item) spare() bool {
	if it == nil {
		return false
	}
	o := it.fanout
	tolerated := o.task.args.text("join") != "all" && (it.lost || len(o.items)-o.lost-1 >= o.need)
	if !tolerated && !o.task.frame.item.spare() {
		return false
	}
	it.lose()
	return true
}

func (o *fanout) join() {
	t := o.task
	var all outcome
	var results, failures []cty.Value
	var why []string
	for _, it := range o.items {
		all.stamp = max(all.stamp, it.stamp)
		switch {
		case it.failure != nil:
			all.culprits = append(all.culprits, it.culprits...)
			why = append(why, fmt.Sprintf("[%s] %s: %s", it.label, it.failure.Reason, it.failure.Detail))
			failures = append(failures, cty.ObjectVal(map[string]cty.Value{
				"key": cty.StringVal(it.label), "reason": cty.StringVal(string(it.failure.Reason)), "detail": cty.StringVal(it.failure.Detail),
			}))
		case it.cutShort:
			all.cutShort = true
		default:
			results = append(results, it.result)
		}
	}
	if len(o.items)-len(failures) < o.need {
		all.failure = run.Failf(run.JoinUnmet, "%d of %d items succeeded and the join needs %d", len(results), len(o.items), o.need)
		if len(why) > 0 {
			all.failure.Detail += ": " + some(why)
		}
	}
	ended := history.Ended{State: history.OK, Count: len(results)}
	if !o.broke(t, all, ended) {
		t.give("results", sequence(results), nil)
		t.give("failures", sequence(failures), nil)
		o.end(t, ended)
	}
}

// sequence is a list if the values allow one. The language treats a tuple alike.
func sequence(values []cty.Value) cty.Value {
	v := cty.TupleVal(values)
	for _, other := range values {
		if !other.Type().Equals(values[0].Type()) || other.Type() == cty.DynamicPseudoType {
			return v
		}
	}
	if len(values) == 0 {
		return v
	}
	return cty.ListVal(values)
}
