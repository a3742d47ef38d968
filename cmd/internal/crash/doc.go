// Package crash holds the crash campaign, which has no code outside its tests.
//
// One plan, with a loop, a fan-out, a call, workspaces, an apply and a command
// that must not run twice, is first run undisturbed. It is then stopped in many
// ways: at each record of its journal, by kill -9 at random, and by a full disk.
// After each, dzplan is resumed as a person would, and the outcome must be the
// undisturbed one.
//
// Further trials change the run's surroundings between a stop and its resume, and
// follow the advice of each pause. All the work must be delivered, and the user's
// own edits and other copies of the project must be intact.
package crash
