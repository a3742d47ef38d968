package engine

// This file decides when each item of a fanout begins. An item counts the items that it
// still needs, and is ready when the count is 0. Ready items begin in declared order.
//
// For example, let c need a, and d need b and c, with room for two items. Items a and b
// begin. If a succeeds, c begins, whether or not b has ended. If b then fails, d is held
// back and c goes on. Each dependency is visited once.

import (
	"container/heap"

	"dzplan/internal/depgraph"
	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

// heldBack is the reason, in `failures`, of an item that needs one that failed. No run ends with it.
const heldBack run.Reason = "held-back"

// An itemQueue holds the items that are ready, by index.
//
// A resume replays items in another order than they ran, so with `needs` it may find other
// items ready first. Those are deferred until the replay is over. Otherwise they could take
// the place of an item that was under way, such as one whose pause has just been answered.
type itemQueue struct {
	ready    indexHeap
	deferred indexHeap
	waiting  bool // the fanout is on the waiting list, to begin deferred items
}

// linkItems evaluates `needs` for every item.
func (o *fanout) linkItems() *run.Failure {
	if o.args.Needs == nil {
		return nil
	}
	attr := *kind.Lookup(o.task.stage.Kind).Attr(kind.AttrNeeds)
	keys := make([]string, len(o.items))
	needs := make([][]string, len(o.items))
	for i, it := range o.items {
		keys[i] = depgraph.Key(it.key, i)
		v, err := it.standIn().evalAttr(attr, o.args.Needs)
		if err != nil {
			failure := failureOf(err)
			failure.Detail = "[" + it.label + "] " + failure.Detail
			return failure
		}
		if !v.IsNull() {
			for _, key := range v.AsValueSlice() {
				needs[i] = append(needs[i], key.AsString())
			}
		}
	}
	graph, err := depgraph.New(keys, needs)
	if err != nil {
		return &run.Failure{Reason: run.BadDependencies, Detail: err.Error(), Range: o.args.Needs.Range}
	}
	for i, it := range o.items {
		it.needs = len(graph.Needs[i])
		for _, j := range graph.Dependents[i] {
			it.dependents = append(it.dependents, o.items[j])
		}
	}
	return nil
}

func (o *fanout) markReady(it *item) {
	if o.args.Needs == nil || o.task.engine.replayOnly || it.reachedBefore() {
		heap.Push(&o.queue.ready, it.index)
		return
	}
	heap.Push(&o.queue.deferred, it.index)
}

// reachedBefore reports whether an earlier invocation began the item, after all that it needs.
func (it *item) reachedBefore() bool {
	o := it.fanout
	for _, s := range o.task.stage.Body.Stages {
		in := o.task.engine.history.Instances[it.addr().Child(s.Name)]
		if in != nil && (in.Hold != nil || max(in.StartSeq, in.EndSeq) > max(o.depSeq, it.depSeq)) {
			return true
		}
	}
	return false
}

func (o *fanout) beginReadyItems() {
	o.beginFrom(&o.queue.ready)
	if o.queue.waiting || len(o.queue.deferred) == 0 || !o.hasRoom() {
		return
	}
	o.queue.waiting = true
	o.task.await(func() *wait {
		o.queue.waiting = false
		o.beginFrom(&o.queue.deferred)
		return nil
	})
}

func (o *fanout) beginFrom(indexes *indexHeap) {
	for len(*indexes) > 0 && o.hasRoom() {
		o.beginItem(o.items[heap.Pop(indexes).(int)])
	}
}

// hasRoom is always true in a mere replay, where an item that must run again would hide the results of later ones.
func (o *fanout) hasRoom() bool { return o.running < o.args.Parallel || o.task.engine.replayOnly }

// endItem counts an item as ended. If it succeeded, those that need it may be ready. If
// not, they end too, without starting.
func (o *fanout) endItem(first *item) {
	first.ended = true
	for ended := []*item{first}; len(ended) > 0; ended = ended[1:] {
		it := ended[0]
		o.ended++
		for _, next := range it.dependents {
			switch {
			case next.ended:
			case it.complete():
				next.depSeq = max(next.depSeq, it.depSeq)
				next.needs--
				if next.needs == 0 {
					o.markReady(next)
				}
			default:
				next.ended = true
				next.cutShort = it.failure == nil
				if it.failure != nil {
					next.failure = run.Failf(heldBack, "it needs %q, which did not succeed", it.label)
				}
				ended = append(ended, next)
			}
		}
	}
}

// wouldLose returns the item and all that need it, in any number of steps, except those already lost.
func (it *item) wouldLose() []*item {
	seen := map[*item]bool{}
	var items []*item
	for queue := []*item{it}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !next.lost && !seen[next] {
			seen[next] = true
			items = append(items, next)
			queue = append(queue, next.dependents...)
		}
	}
	return items
}

type indexHeap []int

func (h indexHeap) Len() int           { return len(h) }
func (h indexHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h indexHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *indexHeap) Push(i any)        { *h = append(*h, i.(int)) }

func (h *indexHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
