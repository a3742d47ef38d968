package run

// A Reason is why a run was refused, paused or failed. The list is closed.
type Reason string

// Reasons to refuse a run before it spends.
const (
	PlanInvalid       Reason = "plan-invalid"
	BadUsage          Reason = "usage"
	NoRouteInstalled  Reason = "no-route-installed"
	NotARepository    Reason = "not-a-repository"
	RunExists         Reason = "run-exists"
	RunLocked         Reason = "run-locked"
	RunNotFound       Reason = "run-not-found"
	JournalDamaged    Reason = "journal-damaged"
	AlreadyCompleted  Reason = "resume-already-completed"
	StaleInputRefused Reason = "stale-input-refused"

	SandboxUnavailable Reason = "sandbox-unavailable" // it also fails a stage, on a worker or if the machine changes
)

// Reasons to pause. The second and third also fail a container or an item.
const (
	PlanPause        Reason = "plan-pause"
	BudgetExhausted  Reason = "budget-exhausted"
	RouteUnavailable Reason = "route-unavailable"
	OutcomeUnknown   Reason = "outcome-unknown"
	StaleEvidence    Reason = "stale-evidence"
	WouldRepeat      Reason = "would-repeat"
	WorkMissing      Reason = "work-missing"
	JudgeChanged     Reason = "judge-changed"
	TargetMoved      Reason = "target-moved"
)

// Reasons to fail.
const (
	CallFailed           Reason = "call-failed"
	ContextExhausted     Reason = "context-exhausted"
	InvalidOutput        Reason = "invalid-output"
	PlanRejected         Reason = "plan-rejected"
	Timeout              Reason = "timeout"
	DeliverableNotLanded Reason = "deliverable-not-landed"
	UndeclaredWrite      Reason = "undeclared-write"
	UserWorkLost         Reason = "user-work-lost"
	SameFamilyQE         Reason = "same-family-qe"
	SubjectTooLarge      Reason = "subject-too-large"
	CommandFailed        Reason = "command-failed"
	ServiceFailed        Reason = "service-failed"
	BarrierTimeout       Reason = "barrier-timeout"
	GateFailed           Reason = "gate-failed"
	NotConverged         Reason = "not-converged"
	NoProgress           Reason = "no-progress"
	TooManyItems         Reason = "too-many-items"
	BadDependencies      Reason = "bad-dependencies"
	JoinUnmet            Reason = "join-unmet"
	PatchConflict        Reason = "patch-conflict"
	UnresolvedConflict   Reason = "unresolved-conflict"
	ProtectedPath        Reason = "protected-path"
	HookRefused          Reason = "hook-refused"
	SecretInPatch        Reason = "secret-in-patch"
	PathEscape           Reason = "path-escape"
	InvariantBroken      Reason = "invariant"
	ValueTooLarge        Reason = "value-too-large"
	InexactFileName      Reason = "inexact-file-name"
	MissingValue         Reason = "missing-value"
	BadValue             Reason = "bad-value"
	HostFailed           Reason = "host-failed"
)

// Reasons for which a run stops, resumably, although its plan did nothing wrong.
const (
	Signalled     Reason = "interrupted"
	StorageFailed Reason = "storage-failed"
)
