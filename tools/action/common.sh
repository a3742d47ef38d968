# Sourced by the action's scripts. It keeps to bash 3.2, which macOS has.
set -euo pipefail

# Outside the checkout, where a run would see these files as changes.
work=$RUNNER_TEMP/dzplan-action
mkdir -p "$work"

# fail ends the step with a message, which must hold no text from an input.
fail() {
	echo "::error title=dzplan::$1"
	exit 2
}

# set_output sets an output of the step to a value of one line.
set_output() {
	printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"
}

# without_commands runs a command whose output may hold a plan's or a model's text,
# in which the runner must not look for workflow commands.
without_commands() {
	local token status=0
	token=$(basename "$(mktemp "$work/dzplan-XXXXXXXXXXXXXXXXXXXX")")
	echo "::stop-commands::$token"
	"$@" || status=$?
	printf '\n::%s::\n' "$token"
	return "$status"
}

enter_project() {
	if [ -n "$ACTION_PROJECT" ]; then
		CDPATH='' cd -- "$ACTION_PROJECT" 2>/dev/null || fail "the input project is not a directory"
	fi
}

# dz runs a dzplan command on the project. It takes the command's name as one argument, such as "runs import".
dz() {
	local words
	read -ra words <<<"$1"
	shift
	dzplan "${words[@]}" ${ACTION_PROJECT:+--project=.} "$@"
}
