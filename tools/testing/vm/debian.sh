# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Unpacks Debian packages into the cache. apt runs with a state of its own, so
# the machine's sources, packages and /boot stay as they are.

# mirror LABEL: the URI from which the machine takes that archive.
mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$1" '$1 == suite && !seen++ { print $2 }'
}

debian_mirror() {
	local uri=${DEBIAN_MIRROR:-$(mirror bookworm)}

	[[ $uri ]] || die "apt has no source for bookworm; set DEBIAN_MIRROR to a Debian mirror"
	echo "$uri"
}

# private_apt SUITE TOOL ARGS...: runs apt-TOOL on SUITE and its backports.
private_apt() {
	local dir=$CACHE/apt/$1

	"apt-$2" -o Dir::Etc::SourceList="$dir/sources.list" -o Dir::Etc::SourceParts=/dev/null \
		-o Dir::Etc::PreferencesParts=/dev/null -o Dir::State::Lists="$dir/lists" \
		-o Dir::Cache="$dir" -o Debug::NoLocking=1 -o APT::Sandbox::User=root \
		-o APT::Default-Release= -o Acquire::Languages=none -o Acquire::Retries=3 "${@:3}"
}

fetch_lists() {
	local suite=${1##*/} uri security
	local deb='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	uri=$(debian_mirror)
	security=$(mirror "$suite-security")
	mkdir -p "$1/lists/partial" "$1/archives/partial"
	{
		echo "$deb $uri $suite main"
		# NVIDIA's libraries, and the source of its open kernel modules.
		[[ $suite != trixie ]] || printf '%s\n' "$deb $uri $suite contrib non-free" \
			"${deb/deb/deb-src} $uri $suite contrib"
		echo "$deb $uri $suite-backports main"
		[[ -z $security ]] || echo "$deb $security $suite-security main"
	} >"$1/sources.list"
	quietly private_apt "$suite" get update --error-on=any
}

# Mirrors drop superseded packages, so the lists are good for a day.
need_lists() {
	once "apt/$1" fetch_lists "$(date +%F)"
}

# depends SUITE PACKAGE PATTERN: PACKAGE's direct dependencies that match.
depends() {
	private_apt "$1" cache depends --important "$2" |
		awk -v pattern="$3" '$2 ~ pattern && !seen[$2]++ { print $2 }'
}

unpack_debs() {
	local deb

	for deb in "$1"/*.deb; do
		dpkg-deb -x "$deb" "$1"
		rm "$deb"
	done
}

# unpack SUITE DIR PACKAGE...: those packages alone.
unpack() {
	say "Unpacking into $2: ${*:3}"
	mkdir -p "$2"
	(cd "$2" && quietly private_apt "$1" get download "${@:3}")
	unpack_debs "$2"
}

# unpack_with_needs DIR bookworm|bookworm-backports PACKAGE: with each dependency
# that the machine lacks.
unpack_with_needs() {
	say "Unpacking into $1: $3 from $2"
	mkdir -p "$1/partial"
	quietly private_apt bookworm get -o Dir::Cache::Archives="$1" -y --download-only \
		--no-install-recommends --reinstall -t "$2" install "$3"
	unpack_debs "$1"
}
