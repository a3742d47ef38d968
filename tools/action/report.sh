# Writes the job summary, and exports a run that a later job may resume.
. "$(dirname "$0")/common.sh"
enter_project

# code_block prints the end of a file as an indented code block, which no text can close.
# GitHub drops a summary that is larger than 1 MiB.
code_block() {
	tail -c 150000 "$1" | tr -d '\r' | sed 's/^/    /'
	printf '\n\n'
}

shown=$work/shown
has_run=false
if [ -n "$ACTION_RUN_ID" ] && dz show -- "$ACTION_RUN_ID" >"$shown" 2>/dev/null; then
	has_run=true
fi

{
	printf '### dzplan %s: %s\n\n' "$ACTION_COMMAND" "${ACTION_STATUS:-did not finish}"
	if "$has_run"; then
		code_block "$shown"
		printf '<details><summary>Log</summary>\n\n'
		code_block "$ACTION_LOG"
		printf '</details>\n\n'
	else
		code_block "$ACTION_LOG"
	fi
} >>"$GITHUB_STEP_SUMMARY"

# After a resume even a completed run replaces the artifact, so that running the job again repeats nothing.
if "$has_run" && { [ "$ACTION_STATUS" != completed ] || [ "$ACTION_COMMAND" = resume ]; }; then
	archive=$(mktemp -d "$work/upload-XXXXXX")/run.tar.gz
	without_commands dz "runs export" -- "$ACTION_RUN_ID" "$archive"
	set_output archive "$archive"
fi
