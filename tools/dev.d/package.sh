# shellcheck shell=bash
## package [FOLDER]   Build a Debian package into FOLDER (build), and print its path.

# stage_package ROOT: the files, where Debian wants them.
stage_package() {
  local root=$1
  DESTDIR=$root cmake --install build --prefix /usr --strip >/dev/null
  # Debian 12 keeps units in /lib.
  mkdir -p "$root/lib" "$root/etc/hotline"
  mv "$root/usr/lib/systemd" "$root/lib"
  rmdir --ignore-fail-on-non-empty "$root/usr/lib"
  mv "$root/usr/share/hotline/hotlined.conf" "$root/etc/hotline"
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  gzip -9n "$root"/usr/share/man/man?/*
}

# describe_package ROOT: the control files.
describe_package() {
  local root=$1 libraries
  # dpkg-shlibdeps wants to run beside a debian/control.
  touch "$root/../control"
  libraries=$(cd "$root/../.." && dpkg-shlibdeps -O "$root"/usr/bin/* 2>/dev/null)
  install -D -t "$root/DEBIAN" packaging/debian/{postinst,prerm,postrm}
  echo /etc/hotline/hotlined.conf >"$root/DEBIAN/conffiles"
  (cd "$root" && find lib usr -type f -exec md5sum {} +) >"$root/DEBIAN/md5sums"
  sed -e "s/@VERSION@/$(build/bin/hotline --version | cut -d' ' -f2)/" \
    -e "s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
    -e "s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
    -e "s/@LIBRARIES@/${libraries#*=}/" packaging/debian/control >"$root/DEBIAN/control"
}

dev_package() (
  debian_packages dpkg-dev
  dev_build hotline hotlined manuals >&2
  umask 022
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  stage_package "$stage/debian/hotline"
  describe_package "$stage/debian/hotline"
  dpkg-deb --root-owner-group --build "$stage/debian/hotline" "$stage" >/dev/null
  package=$(basename "$stage"/*.deb)
  install -D -m 644 "$stage/$package" "${1:-build}/$package"
  realpath "${1:-build}/$package"
)
