// Package bench has the benchmarks for the targets in docs/performance.md, and a test of
// what start-up allocates. Each benchmark times its work in turns with a baseline, and
// reports the ratio of the medians, which depends far less on the machine than either time does.
package bench
