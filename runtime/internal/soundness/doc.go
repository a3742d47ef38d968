// Package soundness tests the run's guarantees on random plans. It has only tests.
//
// A generator writes plans without asking lint. Each is compiled once and run many
// times on the simulated host, while agents stray and commit, a person edits,
// other models answer, and the run is killed, resumed, changed and started again.
// Package oracle judges each run. Plans that lint refuses are run too, since the
// run must not depend on lint. A failure is shrunk, and printed with a transcript.
//
// Some events leave the same snapshots and replies as harmless ones. The
// simulation leaves them out (see limits_test.go), and the oracle is not told:
//
//  1. A stage writes outside its `writes`, to a path that a stage running beside it
//     declares or that a check beside it creates. The write is taken for the other's.
//  2. A person creates a file, or edits one that a check created, while a check runs.
//     It is taken for the check's artifact.
//  3. A file is changed and changed back between two snapshots.
//  4. A person or a stray write changes a file between a stage's last snapshot and
//     its start, or a person, an agent or a command changes the program of its backend
//     then. Or a person edits a path that a guarded stage declares, while it runs.
//  5. Another model than the one asked for writes files, and the call is cut off
//     before it says which it is.
//
// CONTRIBUTING.md has the commands for a long run and for the mutants.
package soundness
