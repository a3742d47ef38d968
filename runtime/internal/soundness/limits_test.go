package soundness

import "slices"

// limits keeps a simulation out of the situations that snapshots cannot tell from
// harmless ones. The package comment lists them. The oracle knows nothing of this.
type limits struct {
	aboutToStart []*instance // stages whose snapshot has been taken
	attempts     []*attempts
	unreported   bool // another model has answered, and no record says so yet

	// reached means that a stage has begun that declares a path to which a
	// running one has already strayed. The simulation ends there.
	reached bool
}

// attempts is what has happened in a workspace since a stage first began.
type attempts struct {
	*instance
	open             bool
	declares         []string
	strays           []string
	declaredByOthers []string
}

func (l *limits) attemptsOf(in *instance) *attempts {
	i := slices.IndexFunc(l.attempts, func(a *attempts) bool { return a.Address == in.Address })
	if i < 0 {
		i = len(l.attempts)
		l.attempts = append(l.attempts, &attempts{instance: in})
	}
	return l.attempts[i]
}

func (l *limits) snapshotTaken(in *instance) {
	if in.kind != "apply" && in.kind != "workspace" {
		l.aboutToStart = append(l.aboutToStart, in)
	}
}

func (l *limits) noLongerAboutToStart(address string) {
	l.aboutToStart = slices.DeleteFunc(l.aboutToStart, func(in *instance) bool { return in.Address == address })
}

func (l *limits) attemptBegan(in *instance, declares []string) {
	l.noLongerAboutToStart(in.Address)
	began := l.attemptsOf(in)
	began.open = true
	began.declares = declares
	for _, other := range l.attempts {
		if other == began || other.Workspace != in.Workspace {
			continue
		}
		other.declaredByOthers = append(other.declaredByOthers, declares...)
		if other.open {
			began.declaredByOthers = append(began.declaredByOthers, other.declares...)
		}
	}
	for _, a := range l.attempts {
		collides := slices.ContainsFunc(a.strays, func(path string) bool { return slices.Contains(a.declaredByOthers, path) })
		l.reached = l.reached || a.open && collides
	}
}

func (l *limits) stageEnded(address string, concluded bool) {
	l.attempts = slices.DeleteFunc(l.attempts, func(a *attempts) bool {
		if a.Address == address {
			a.open = false
		}
		return a.Address == address && concluded
	})
}

func (l *limits) invocationEnded() {
	l.aboutToStart = nil
	l.unreported = false
}

func (l *limits) recordStored() { l.unreported = false }

func (l *limits) mayLoseRecord() bool { return !l.unreported }

// isAboutToStart reports whether a guarded stage is about to start in a workspace or, for
// a file that is new, an agent: its snapshot lacks the file, though the agent will find it.
func (l *limits) isAboutToStart(workspace string, isNew bool) bool {
	return slices.ContainsFunc(l.aboutToStart, func(in *instance) bool {
		return in.Workspace == workspace && (len(in.GuardedBy) > 0 || isNew && in.kind == "agent")
	})
}

// mayWrite reports whether a running stage may write a path. A call's snapshot is
// also its last look at the program that its backend runs.
func (l *limits) mayWrite(in *instance, path string) bool {
	return path != proxyProgram || !slices.ContainsFunc(l.aboutToStart, func(other *instance) bool {
		return other.Workspace == in.Workspace && (other.kind == "agent" || other.kind == "review")
	})
}

// mayStray reports whether a running stage may write a path that it does not declare, and notes that it does.
func (l *limits) mayStray(in *instance, path string, isNew bool) bool {
	a := l.attemptsOf(in)
	if !l.mayWrite(in, path) || l.isAboutToStart(in.Workspace, isNew) || slices.Contains(a.declaredByOthers, path) {
		return false
	}
	a.strays = append(a.strays, path)
	return true
}

func (l *limits) personMayWrite(workspace, path string, isNew bool, running []*instance) bool {
	takenForAStage := slices.ContainsFunc(running, func(in *instance) bool {
		return in.Workspace == workspace && (isNew && in.kind == "check" || len(in.GuardedBy) > 0 && in.Writes.Match(path))
	})
	if takenForAStage || l.isAboutToStart(workspace, isNew) {
		return false
	}
	for _, in := range running {
		if isNew && in.Workspace == workspace { // a stage's write to it would look like the creation of a file
			a := l.attemptsOf(in)
			a.declaredByOthers = append(a.declaredByOthers, path)
		}
	}
	return true
}
