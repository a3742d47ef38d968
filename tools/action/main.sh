# Runs the action's command, and sets its outputs.
. "$(dirname "$0")/common.sh"

case $ACTION_COMMAND in
lint | resume) ;;
run) [ -n "$ACTION_PLAN" ] || fail "the command run needs the input plan" ;;
verify) [ -n "$ACTION_RANGE" ] || fail "the command verify needs the input range" ;;
*) fail "the input command must be lint, run, resume or verify" ;;
esac
command -v dzplan >/dev/null || fail "dzplan is not on PATH; leave out the input install to have it built"
command -v jq >/dev/null || fail "this action needs jq on PATH"
enter_project

log=$(mktemp "$work/log-XXXXXX")
result=$(mktemp "$work/result-XXXXXX")
args=()

# add_lines adds each line of a text that is not empty to args.
add_lines() {
	local line
	while IFS= read -r line; do
		line=${line%$'\r'}
		[ -z "$line" ] || args+=("$line")
	done <<<"$1"
}

# add_inputs adds an --arg for each member of the JSON object. NUL separates them, so none may hold one.
add_inputs() {
	local pair pairs=$work/inputs
	jq -j 'if type != "object" then error else to_entries[] end
		| select(.value != null)
		| "\(.key)=\(.value)"
		| if explode | any(. == 0) then error else . + "\u0000" end' <<<"$ACTION_INPUTS" >"$pairs" 2>/dev/null ||
		fail "the input inputs must be a JSON object, with no NUL character in its values"
	while IFS= read -r -d '' pair; do
		args+=("--arg=$pair")
	done <"$pairs"
}

has_flag() {
	grep -qE -e "^$1(=|[[:space:]]*\$)" <<<"$ACTION_FLAGS"
}

# logged copies a command's output to the log, for the job summary.
logged() {
	"$@" 2>&1 | tee -a "$log"
}

# get_sources fetches what dzplan.lock pins. If it fails for a source that the command needs, so does the command.
get_sources() {
	if [ -e dzplan.lock ]; then
		without_commands logged dz get --locked || true
	fi
}

# check runs lint or verify twice: once for people, and once for annotations.
check() {
	local code=0
	without_commands logged dz "$1" "${args[@]}" || code=$?
	dz "$1" --format=github "${args[@]}" 2>/dev/null || true
	set_output exit-code "$code"
	if [ "$code" = 0 ]; then
		set_output status passed
	else
		set_output status failed
	fi
	exit "$code"
}

with_result() {
	dz "$1" --json "${args[@]}" >"$result" </dev/null
}

# drive starts or resumes a run. A pause does not fail the step.
drive() {
	local code=0 line status reason
	without_commands logged with_result "$1" || code=$?
	line=$(tail -n 1 "$result")
	status=$(jq -r 'if .exitCode == 75 then "paused" else .status // "failed" end' <<<"$line")
	set_output exit-code "$code"
	set_output status "${status:-failed}"
	reason=$(jq -r '.reason // ""' <<<"${line:-null}")
	set_output reason "$reason"
	set_output outputs "$(jq -c '.outputs // {}' <<<"${line:-null}")"
	[ "$code" = 75 ] || exit "$code"
	# The job passes, so without this nobody would see that the work is unfinished.
	if [ "$reason" != plan-pause ]; then
		echo "::warning title=dzplan::the run paused as ${reason//[^a-z-]/}; the job summary says how to resume it"
	fi
}

if [ "$ACTION_COMMAND" != verify ]; then
	add_inputs
fi
set_output log "$log"

case $ACTION_COMMAND in
lint)
	get_sources
	add_lines "$ACTION_FLAGS"
	args+=(--)
	add_lines "$ACTION_PLAN"
	check lint
	;;
verify)
	# Without receipts, verify fails and names the files that need them.
	without_commands logged git fetch --no-tags origin refs/notes/dzplan:refs/notes/dzplan || true
	args+=("--require=$ACTION_REQUIRE" ${ACTION_SIGNERS:+"--signers=$ACTION_SIGNERS"})
	add_lines "$ACTION_FLAGS"
	args+=(-- "$ACTION_RANGE")
	check verify
	;;
run)
	get_sources
	# Chosen here, so that the run can be exported even if the job is cancelled.
	id=$(printf 'ci-%s-%04x' "$GITHUB_RUN_ID" "$RANDOM")
	add_lines "$ACTION_FLAGS"
	if has_flag --run-id; then
		fail "the action chooses the run's id; read it from the output run-id"
	fi
	set_output run-id "$id"
	args+=("--run-id=$id" ${ACTION_COMMENT:+"--comment=$ACTION_COMMENT"} -- "$ACTION_PLAN")
	drive run
	;;
resume)
	get_sources
	without_commands logged dz "runs import" "$work/download/run.tar.gz"
	id=$(sed -n 's/^imported run //p' "$log" | tail -n 1)
	set_output run-id "$id"
	add_lines "$ACTION_FLAGS"
	has_flag --accept-tree || args+=(--restore)
	args+=(${ACTION_COMMENT:+"--comment=$ACTION_COMMENT"} -- "$id")
	drive resume
	;;
esac
