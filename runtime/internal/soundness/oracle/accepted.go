package oracle

import (
	"slices"
	"strings"
)

// A person may overrule the run with --accept. These say what each kind of acceptance is worth.

type fileVersion struct{ path, content string }

// AcceptedWrites notes that a person kept what an agent wrote outside its `writes`.
func (o *Oracle) AcceptedWrites(s *Stage) { delete(o.strays, s.Address) }

// AcceptedWritesTo is AcceptedWrites for one file, whichever agent wrote it.
func (o *Oracle) AcceptedWritesTo(path string) {
	for address, strays := range o.strays {
		o.strays[address] = slices.DeleteFunc(strays, func(s stray) bool { return s.path == path })
	}
}

// Waived notes a person's word that a stage is ok. That stands for a verdict on what has
// been written so far within its covers, and overrules each no that the stage holds or requires.
func (o *Oracle) Waived(s *Stage) {
	delete(o.answers, s.Address)
	o.verdicts = append(o.verdicts, &verdict{stage: s, waivesBefore: marker(len(o.writes))})
	for _, a := range o.taken {
		isInside := strings.HasPrefix(a.stage.Address, s.Address+".") || strings.HasPrefix(a.stage.Address, s.Address+"[")
		a.overruled = a.overruled || a.stage.Address == s.Address || isInside || slices.Contains(a.stage.RequiredBy, s.Address)
	}
}

// AcceptedEdit notes a person's word that a file, as it stands, is their own edit.
func (o *Oracle) AcceptedEdit(path, content string) {
	o.acceptedEdits[fileVersion{path, content}] = true
}

// Trusted notes that a person accepted a backend's program as it is.
func (o *Oracle) Trusted(program string) {
	for _, line := range markersIn(program) {
		o.trusted[line] = true
	}
}
