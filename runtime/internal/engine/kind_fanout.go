package engine

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

type fanoutArgs struct {
	Over     cty.Value `attr:"over"`
	MaxItems int       `attr:"max_items"`
	Parallel int       `attr:"parallel"`
	Join     string    `attr:"join"`
	Needs    *ir.Expr  `attr:"needs"`
	Result   *ir.Expr  `attr:"result"`
}

func init() {
	register(kind.Fanout, runFanout, fieldFuncs{
		kind.FieldResults:  setByBody(kind.FieldResults),
		kind.FieldFailures: setByBody(kind.FieldFailures),
	})
}

type fanout struct {
	task   *task
	args   fanoutArgs
	items  []*item
	need   int         // how many must succeed
	all    bool        // the join is "all"
	depSeq history.Seq // of every item

	queue          itemQueue
	running, ended int
	lost           int // items that have failed, or are about to
}

// An item is one element of a fanout's collection, and what became of it.
type item struct {
	fanout     *fanout
	index      int    // in declared order
	label      string // its key in addresses
	key, value cty.Value

	needs      int // items that have yet to succeed before it starts
	dependents []*item
	frame      *frame  // nil until it begins
	turns      []*turn // that it holds

	ended  bool
	lost   bool
	result cty.Value
	frameResult
}

func runFanout(t *task, args fanoutArgs) {
	t.frame.heed(t.stage.Attrs[kind.AttrOver])
	o := &fanout{task: t, args: args}
	failure := o.listItems()
	if failure == nil {
		failure = o.linkItems()
	}
	if failure != nil {
		t.fail(failure)
		return
	}
	t.container.itemsToCome = o.itemsToCome
	t.runContainer(budget.Uncapped, len(o.items), func() {
		o.depSeq = t.depSeq
		for _, it := range o.items {
			if it.needs == 0 {
				o.markReady(it)
			}
		}
		o.proceed()
	})
}

// proceed begins the items that can begin, or joins them once all have ended.
func (o *fanout) proceed() {
	if o.ended == len(o.items) {
		o.join()
		return
	}
	o.beginReadyItems()
}

func (it *item) addr() ir.Address { return it.fanout.task.addr.At(it.label) }

// listItems works out the items and the join, before any item starts.
func (o *fanout) listItems() *run.Failure {
	over := o.args.Over
	if !over.CanIterateElements() {
		return run.Failf(run.BadValue, "`over` is not a list, set or map")
	}
	most := limits.Items
	if o.args.MaxItems > 0 {
		most = min(most, o.args.MaxItems)
	}
	if n := over.LengthInt(); n > most {
		return run.Failf(run.TooManyItems, "it has %d items and may have %d", n, most)
	}
	for key, value := range over.Elements() {
		label := strconv.Itoa(len(o.items))
		if !key.IsNull() && key.Type() == cty.String {
			label = key.AsString()
		}
		o.items = append(o.items, &item{fanout: o, index: len(o.items), label: label, key: key, value: value})
	}

	o.need, o.all, _ = kind.Quorum(o.args.Join)
	if o.all {
		o.need = len(o.items)
	}
	if o.need > len(o.items) {
		return run.Failf(run.JoinUnmet, "it has %d items and the join needs %d, so none was started", len(o.items), o.need)
	}
	return nil
}

func (o *fanout) itemsToCome() []*frame {
	var frames []*frame
	for _, it := range o.items {
		if it.frame == nil {
			frames = append(frames, it.standIn())
		}
	}
	return frames
}

// standIn returns a frame in which `each` is the item, and no stage runs.
func (it *item) standIn() *frame {
	t := it.fanout.task
	f := t.bodyFrame(it.addr(), t.lineage.At(it.label))
	f.item = it
	return f
}

func (o *fanout) beginItem(it *item) {
	t := o.task
	o.running++
	f := t.newFrame(it.addr(), t.lineage.At(it.label))
	f.item = it
	f.depSeq = max(o.depSeq, it.depSeq)
	it.frame = f
	f.enter(func(body frameResult) {
		it.frameResult = body
		if body.complete() {
			it.result, it.failure = f.evalResult(o.args.Result)
			if t.isCutOffByStop(it.failure) {
				it.failure = nil
				it.cutShort = true
			}
		}
		if it.failure != nil {
			it.markLost()
		}
		o.running--
		it.releaseTurns()
		o.endItem(it)
		o.proceed()
	})
}

// memberKey returns the item's key in the fanout's collection. A set's elements have none.
func (it *item) memberKey() string {
	if it.fanout.args.Over.Type().IsSetType() {
		return anyKey
	}
	return it.label
}

// markLost counts the item as lost, and with it all that need it.
func (it *item) markLost() {
	for _, lost := range it.wouldLose() {
		lost.lost = true
		it.fanout.lost++
	}
}

// tolerateLoss reports whether the item may fail for want of a route, where the
// run would otherwise pause, and if so counts it as lost. If its own fanout cannot
// do without it, one further out may be able to do without that whole fanout.
func (it *item) tolerateLoss() bool {
	if it == nil {
		return false
	}
	o := it.fanout
	tolerated := !o.all && (it.lost || len(o.items)-o.lost-len(it.wouldLose()) >= o.need)
	if !tolerated && !o.task.frame.item.tolerateLoss() {
		return false
	}
	it.markLost()
	return true
}

func (o *fanout) join() {
	var joined frameResult
	var results, failures []cty.Value
	var why, notStarted []string
	var frames []*frame
	for _, it := range o.items {
		joined.depSeq = max(joined.depSeq, it.depSeq)
		if it.frame != nil {
			frames = append(frames, it.frame)
		}
		switch {
		case it.failure != nil:
			joined.failedStages = append(joined.failedStages, it.failedStages...)
			joined.violation = cmp.Or(joined.violation, it.violation)
			if it.frame == nil {
				notStarted = append(notStarted, it.label)
			} else {
				why = append(why, fmt.Sprintf("[%s] %s: %s", it.label, it.failure.Reason, it.failure.Detail))
			}
			failures = append(failures, cty.ObjectVal(map[string]cty.Value{
				"key":    cty.StringVal(it.label),
				"reason": cty.StringVal(string(it.failure.Reason)),
				"detail": cty.StringVal(it.failure.Detail),
			}))
		case it.cutShort:
			joined.cutShort = true
		default:
			results = append(results, it.result)
		}
	}
	if len(o.items)-len(failures) < o.need {
		joined.failure = run.Failf(run.JoinUnmet,
			"%d of %d items succeeded and the join needs %d", len(results), len(o.items), o.need)
		if len(why) > 0 {
			joined.failure.Detail += ": " + shortList(why)
		}
		if len(notStarted) > 0 {
			joined.failure.Detail += "\nheld back: " + shortList(notStarted)
		}
	}
	joined.failure = cmp.Or(joined.failure, joined.violation)
	t := o.task
	t.container.frames = frames // in declared order, as `results` is
	ended := history.Ended{State: history.OK, Count: len(results), HeldBack: notStarted}
	if joined.complete() || t.isAccepted() {
		t.setField(kind.FieldResults, sequence(results))
		t.setField(kind.FieldFailures, sequence(failures))
	}
	if !t.endIfIncomplete(joined, ended) {
		t.end(ended)
	}
}
