# shellcheck shell=bash
# The root file system in which the full tests boot systemd. Slurm, MPI and Prometheus are
# installed there, so that none of their services starts on the developer's machine.

container_packages=(
  dbus
  iproute2
  libnss-extrausers
  libpmix-dev
  munge
  openmpi-bin
  procps
  prometheus
  python3-mpi4py
  python3-numba
  rpm
  slurm-client
  slurmctld
  slurmd
  systemd
)

install_container() {
  local root=$cache/container
  debian_packages debootstrap dpkg-dev file git systemd-container
  [[ $(cat "$root/.packages" 2>/dev/null) == "${container_packages[*]}" ]] && return
  if ((EUID != 0)); then
    say "only root can boot a container, so the tests of systemd and Slurm will be skipped"
    return
  fi
  say "installing Debian 12 into $root"
  if [[ ! -f $root/.packages ]]; then
    rm -rf --one-file-system "$root"
    debootstrap --variant=minbase bookworm "$root" >/dev/null
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    cp /etc/hosts "$root/etc/hosts"
  fi
  chroot "$root" apt-get update -qq
  DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get install -qq --yes --no-install-recommends \
    --option Dpkg::Options::=--force-unsafe-io "${container_packages[@]}" >/dev/null
  echo "${container_packages[*]}" >"$root/.packages"
}
