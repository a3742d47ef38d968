# Builds dzplan from the action's own source, so that the action's ref decides its version.
. "$(dirname "$0")/common.sh"

if [ ! -x "$work/bin/dzplan" ]; then
	command -v go >/dev/null || fail "building dzplan needs Go 1.21 or later; add actions/setup-go before this step"
	# An older Go fetches the toolchain that go.mod asks for. The job's own Go stays as it is.
	env -u GOOS -u GOARCH GOTOOLCHAIN=auto GOWORK=off \
		go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$work/bin/dzplan" ./cmd/dzplan
fi
echo "$work/bin" >>"$GITHUB_PATH"
