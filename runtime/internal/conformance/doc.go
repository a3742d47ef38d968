// Package conformance tests the drivers with the vendors' real
// CLIs, at the versions in package.json, against a fake model API.
//
// It runs only the copies in the directory that DZPLAN_AGENT_CLIS names (see
// .ci/install-agents), with a home of their own and dummy keys, and on Linux
// in a network namespace that has nothing but loopback.
package conformance
