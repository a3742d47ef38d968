// Package engine interprets a program. It is a pure state machine: it is told
// events and the time, and answers with facts to store and orders to carry
// out. It has no clock, goroutine or I/O, and does not depend on map order.
//
// What each stage kind does is in the file kind_NAME.go. Budgets are in package
// budget, and the choice of routes is in package retry.
//
// # Running
//
// A frame is one running instance of a block, and a task one instance of a
// stage. A task opens when the siblings that it needs have ended. Opening
// decides whether it is skipped and evaluates its attributes. A container then
// enters frames, and any other stage joins the scheduler's waiting list.
// Whenever something changes, each waiting task is asked to advance: it gives
// an order, ends, or says what it waits for. When no order is outstanding and
// every waiting task needs a person, the run is paused.
//
// # Resuming
//
// The engine's own state is never stored. A resumed run is a new engine that
// walks the plan from the top, and a stage takes its recorded result instead of
// running if
//
//   - its key, a digest of its evaluated attributes, is unchanged, and
//   - it started after everything upstream of it last ended.
//
// For the second test each task has a depSeq, the number of the latest fact
// that it depends on. Take a plan in which b is after a, and this history:
//
//	1 opened   2 a started   3 a ended   4 b started   5 b ended
//
// On a resume, a takes its result. That gives b the depSeq 3, and since 4 > 3,
// b takes its result too. With --redo a, a runs again and ends as fact 9. Now
// 4 < 9, so b runs again. That one rule gives resume, --redo and --replan.
//
// Containers and gates are evaluated again on each resume, which is why raising
// a loop's max keeps its rounds. All recorded results are taken before any
// waiting task advances, so a resume never starts what a failure forbade.
package engine
