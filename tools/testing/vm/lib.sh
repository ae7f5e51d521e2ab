# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths and messages shared by the test rig's scripts.

VM_DIR=$(realpath "${BASH_SOURCE[0]%/*}")
TOP=${VM_DIR%/tools/testing/vm}
# shellcheck disable=SC2034
BUILD=$TOP/build
CACHE=${MIG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mig-mdev}
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 125
}

# quietly CMD...: shows CMD's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) || die "$* failed:"$'\n'"$(tail -n 40 <<<"$output")"
}

# once NAME FUNCTION [STAMP]: has FUNCTION fill $CACHE/NAME, given as its
# argument, unless an earlier run finished that with the same STAMP.
once() (
	local dir=$CACHE/$1 stamp=${3:-1}

	[[ -f $dir/.done && $(<"$dir/.done") == "$stamp" ]] && return
	mkdir -p "${dir%/*}"
	exec {lock}>"$dir.lock"
	flock "$lock"
	[[ -f $dir/.done && $(<"$dir/.done") == "$stamp" ]] && return
	rm -rf --one-file-system "$dir"
	mkdir "$dir"
	"$2" "$dir"
	echo "$stamp" >"$dir/.done"
)

is_debian_12() {
	grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "run this as root, then try again: $*"
	fi
}
