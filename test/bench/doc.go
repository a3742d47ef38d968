// Package bench has only benchmarks, for the targets in docs/performance.md.
// Each times its work in turns with a baseline, and reports the ratio of the
// medians, which depends far less on the machine than either time does.
package bench
