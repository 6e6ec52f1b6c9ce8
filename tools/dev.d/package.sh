# shellcheck shell=bash
## package [FOLDER]   Build a Debian package into FOLDER (build), and print its path.

# Packages of one version upgrade each other in the order of this number.
package_revision=${HOTLINE_REVISION:-1}

# With library_packages, every package whose code goes into the static programs.
other_bundled_packages=(
  libboost1.74-dev
  libc6-dev
  libelf-dev
  libgcc-12-dev
  libstdc++-12-dev
  libzycore-dev
  libzydis-dev
)

built_version() { build/bin/hotline --version | cut -d' ' -f2; }

# The copyright files of the bundled libraries, and the licences that those only refer to.
third_party_notices() {
  local source version package licence files=()
  echo "Hotline's programs contain code of the libraries below, each under its own terms."
  echo "Their unchanged sources are Debian's source packages of the names and versions given."
  # The packages that are made from one source share a copyright file.
  while read -r source version package; do
    files+=("/usr/share/doc/$package/copyright")
    printf '\n======== %s %s ========\n\n' "$source" "$version"
    cat "${files[-1]}"
  done < <(dpkg-query -Wf '${source:Package} ${source:Version} ${Package}\n' \
    "${library_packages[@]}" "${other_bundled_packages[@]}" | sort -u -k1,1)
  for licence in /usr/share/common-licenses/*; do
    grep -qE "$licence(\.?$|\.?[^-.[:alnum:]])" "${files[@]}" || continue
    printf '\n======== %s ========\n\n' "$licence"
    cat "$licence"
  done
}

# install_tree FOLDER: the tree that all packages are made of.
install_tree() {
  cmake --install build --prefix "$1" --strip >/dev/null
  third_party_notices >"$1/share/doc/hotline/third-party-notices.txt"
}

# system_root TREE ROOT: the tree as a system's package lays it out.
system_root() {
  mkdir -p "$2/etc/hotline"
  cp -a "$1" "$2/usr"
  mv "$2/usr/share/hotline/hotlined.conf" "$2/etc/hotline"
  gzip -9n "$2"/usr/share/man/man?/*
}

# describe_deb ROOT: the control files.
describe_deb() {
  local root=$1 libraries=
  if ! is_static build; then
    # dpkg-shlibdeps wants to run beside a debian/control.
    touch "$root/../control"
    libraries="$(cd "$root/../.." && dpkg-shlibdeps -O "$root"/usr/bin/* 2>/dev/null), "
  fi
  install -D -t "$root/DEBIAN" packaging/debian/{postinst,prerm,postrm}
  echo /etc/hotline/hotlined.conf >"$root/DEBIAN/conffiles"
  (cd "$root" && find lib usr -type f -exec md5sum {} +) >"$root/DEBIAN/md5sums"
  sed -e "s/@VERSION@/$(built_version)-$package_revision/" \
    -e "s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
    -e "s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
    -e "s/@LIBRARIES@/${libraries#*=}/" packaging/debian/control >"$root/DEBIAN/control"
}

# pack_deb STAGE
pack_deb() {
  local root=$1/debian/hotline
  system_root "$1/tree" "$root"
  # Debian 12 keeps units in /lib.
  mv "$root/usr/lib" "$root"
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  describe_deb "$root"
  dpkg-deb --root-owner-group --build "$root" "$1/packages" >/dev/null
}

# make_packages FOLDER PACKER...: prints the paths of what they make. Each packer is given a scratch
# folder, in which it reads tree/ and writes to packages/.
make_packages() (
  if [[ ! $package_revision =~ ^[1-9][0-9]*$ ]]; then
    say "HOTLINE_REVISION must be a whole number from 1 up, not '$package_revision'"
    exit 2
  fi
  umask 022
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  mkdir "$stage/packages"
  install_tree "$stage/tree"
  for packer in "${@:2}"; do "$packer" "$stage"; done
  install -D -m 644 -t "$1" "$stage"/packages/*
  for package in "$stage"/packages/*; do realpath "$1/${package##*/}"; done
)

dev_package() {
  debian_packages dpkg-dev >&2
  dev_build hotline hotlined manuals >&2
  make_packages "${1:-build}" pack_deb
}
