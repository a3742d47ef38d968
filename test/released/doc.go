// Package released has only tests, which resume runs that a released dzplan
// stored. The README says how the runs were made.
package released
