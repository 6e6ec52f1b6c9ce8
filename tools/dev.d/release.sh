# shellcheck shell=bash
## release [FOLDER]   Build a tarball, a wheel, a conda package, an RPM and a .deb into FOLDER (build/release).

install_release_tools() { debian_packages dpkg-dev rpm zstd; }

# What the tests of a release run it on: RHEL 7's glibc, and the libstdc++ of GCC 7.
install_old_system() {
  debian_packages busybox-static
  conda_environment old-system sysroot_linux-64=2.17 libstdcxx-ng=7.3
}

pack_tarball() {
  local name
  name=hotline-$(built_version)-linux-$(uname -m)
  tar -czf "$1/packages/$name.tar.gz" -C "$1" --sort=name --owner=0 --group=0 \
    --transform "s/^tree/$name/" tree
}

pack_for_python() {
  PYTHONPATH=tools/python /usr/bin/python3 -B packaging/python_packages.py "$1/tree" \
    "$package_revision" "$1/packages"
}

pack_rpm() {
  system_root "$1/tree" "$1/rpm/root"
  rpmbuild -bb --quiet --define "_topdir $1/rpm" --define "_dbpath $1/rpm/database" \
    --define "_buildhost localhost" --define "hotline_root $1/rpm/root" \
    --define "hotline_version $(built_version)" --define "hotline_revision $package_revision" \
    packaging/rpm/hotline.spec >&2
  mv "$1"/rpm/RPMS/*/*.rpm "$1/packages"
}

dev_release() {
  install_release_tools
  dev_build hotline hotlined manuals >&2
  if ! is_static build; then
    say "a release must be linked statically, which takes Debian and its source packages"
    return 1
  fi
  make_packages "${1:-build/release}" pack_tarball pack_for_python pack_rpm pack_deb
}
