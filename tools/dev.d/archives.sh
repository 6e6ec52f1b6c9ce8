# shellcheck shell=bash
# Debian has no static archives of fmt and Zydis, so they are built from its source packages.

# The sources of the installed headers, as NAME=VERSION.
archive_sources() {
  dpkg-query -Wf '${source:Package}=${source:Version} ' libfmt-dev libzydis-dev
}

has_archives() {
  [[ -f $cache/archives/.sources && $(<"$cache/archives/.sources") == "$(archive_sources)" ]]
}

# download_sources FOLDER SOURCE...: from the mirrors that apt uses, whose settings stay as they are.
download_sources() (
  cd "$1" && mkdir -p lists/partial parts || exit
  # shellcheck disable=SC2016 # apt fills these in.
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' |
    grep " $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)[-a-z]* main$" | sort -u >sources.list
  options=(-qq -o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts="$1/parts"
    -o Dir::State::Lists="$1/lists" -o Dir::Cache="$1" -o APT::Sandbox::User="$(id -un)")
  apt-get "${options[@]}" update && apt-get "${options[@]}" source "${@:2}"
)

# Leaves libfmt.a and libZydis.a in $cache/archives, unless their sources cannot be had.
install_archives() (
  command -v dpkg-query >/dev/null || return 0
  has_archives && return
  debian_packages dpkg-dev
  read -ra sources <<<"$(archive_sources)"
  say "building static archives of ${sources[*]}"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  if ! download_sources "$work" "${sources[@]}" >"$work/log" 2>&1; then
    cat "$work/log" >&2
    say "Debian's source packages cannot be had, so the programs will need shared libraries"
    return
  fi
  cd "$work" || exit
  flags=(-c -O2 -DNDEBUG -fPIC -fstack-protector-strong)
  c++ "${flags[@]}" -std=c++20 fmtlib-*/src/format.cc -o fmt.obj &
  cc "${flags[@]}" -I zydis-*/src zydis-*/src/*.c
  wait $!
  ar rcs libfmt.a fmt.obj
  ar rcs libZydis.a ./*.o
  archive_sources >.sources
  install -D -m 644 -t "$cache/archives" libfmt.a libZydis.a .sources
)
