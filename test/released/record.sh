#!/bin/sh
# Usage: record.sh DZPLAN CASE...
#
# Has the binary DZPLAN start the plan in testdata/CASE, and stores the project and
# the home directory, as the stopped run left them, in testdata/CASE.tar.gz.
# Needs GNU tar. The README says when to use it.
set -eu
binary=$(realpath "$1")
shift
testdata=$(realpath "$(dirname "$0")/testdata")

# The tests restore a run elsewhere, so they also show that this path does not matter.
root=/tmp/dzplan-released

isolated() {
	env -i PATH="$root/bin" HOME="$root/home" GIT_CONFIG_NOSYSTEM=1 "$@" </dev/null
}

# Runs a command that must exit with the status of a paused run.
pauses() {
	isolated "$@" || [ $? = 75 ]
}

start="dzplan run main.plan.hcl --mock main.mock.hcl --run-id stored"

for name; do
	mkdir "$root"
	trap 'cd / && rm -rf "$root"' EXIT
	mkdir "$root/bin" "$root/home"
	ln -s "$binary" "$root/bin/dzplan"
	for tool in cat git grep rm sh sleep tee; do
		ln -s "$(command -v $tool)" "$root/bin"
	done
	cp -R "$testdata/$name" "$root/project"
	cd "$root/project"
	isolated git init --quiet --template= --initial-branch=main
	isolated git add --all
	isolated git -c user.name=Test -c user.email=test@example.com commit --quiet --message=Start

	case $name in
	kinds)
		pauses $start
		pauses dzplan resume stored --arg name=everyone
		;;
	workspace | paths | verdicts)
		pauses $start
		;;
	fanout)
		touch block
		isolated sh -c "echo \$\$ >../pid && exec $start" &
		while [ -e block ]; do sleep 0.1; done
		kill -KILL "$(cat ../pid)"
		wait
		;;
	debt)
		pauses $start
		isolated dzplan debt waive stored style --reason "Read by hand"
		;;
	generated)
		pauses $start
		isolated dzplan answer stored start=yes
		pauses dzplan wait stored
		isolated dzplan steer stored work.code "Be brief."
		isolated dzplan cancel stored
		;;
	loopplan)
		pauses DZ_WF_RUN_DISPATCH_SCRIPT=replies.json dzplan run main.plan.json --run-id stored
		;;
	esac

	cd "$root"
	tar --sort=name --owner=0 --group=0 --numeric-owner -c project home | gzip -9n >"$testdata/$name.tar.gz"
	cd / && rm -rf "$root"
done
