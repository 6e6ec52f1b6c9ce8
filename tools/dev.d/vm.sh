# shellcheck shell=bash
## test-vm [x86_64|aarch64|releases] [PYTEST ARG...]   Tests in emulated guests with Debian's kernels.

# What a guest needs to mount the host's folders, each after those that it uses.
guest_modules=(netfs fscache 9pnet 9pnet_virtio 9p)
virtio_pci_modules=(virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci)
x86_64_modules=(virtio_ring virtio "${virtio_pci_modules[@]}" "${guest_modules[@]}")

# The arm64 tree is both the sysroot of the cross-build and the guest's /usr.
arm64_packages=(
  "${library_packages[@]}"
  busybox-static
  python3-numba
  util-linux
)

# This guest runs the ordinary build, on this machine's /usr.
prepare_x86_64_guest() {
  debian_packages busybox-static qemu-system-x86
  debian_kernel "$cache/kernel-amd64" amd64 "${x86_64_modules[@]}"
  dev_build hotline hotlined
}

# Debian 11 with its own systemd and Python, and Debian 13's kernel on this machine's /usr.
prepare_releases_guest() {
  local release
  debian_packages busybox-static debian-archive-keyring qemu-system-x86 xz-utils
  for release in bullseye trixie; do
    debian_kernel "$cache/kernel-amd64-$release" "amd64-$release" "${x86_64_modules[@]}"
  done
  debian_tree "$cache/amd64-bullseye" amd64-bullseye base-files busybox-static coreutils libc-bin \
    procps python3-minimal systemd util-linux
  dev_build hotline hotlined
}

prepare_aarch64_guest() {
  debian_packages g++-aarch64-linux-gnu qemu-system-arm
  debian_kernel "$cache/kernel-arm64" arm64 "${virtio_pci_modules[@]}" "${guest_modules[@]}"
  debian_tree "$cache/arm64" arm64 "${arm64_packages[@]}"
  # Python takes minutes to compile its modules under emulation. Bytecode knows no architecture.
  /usr/bin/python3 -m compileall -qq -x '/tests?/|/scipy/' -s "$cache/arm64" -p / \
    "$cache"/arm64/usr/lib/python3*
  # -O1 compiles sooner, but GCC then sees uninitialised values in Abseil's maps where there are none.
  configure build/arm64 --toolchain cmake/aarch64-linux-gnu.cmake -DCMAKE_SYSROOT="$cache/arm64" \
    -DHOTLINE_TESTS=OFF -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG -Wno-maybe-uninitialized'
  compile build/arm64
}

dev_test_vm() {
  local guest tests=() guests=(x86_64 aarch64 releases)
  if [[ " ${guests[*]} " == *" ${1:-none} "* ]]; then
    guests=("$1")
    shift
  fi
  debian_packages cpio python3-pytest
  for guest in "${guests[@]}"; do
    "prepare_${guest}_guest"
    tests+=("tests/vm/test_$guest.py")
  done
  /usr/bin/python3 -m pytest --capture=no "${tests[@]}" "$@"
}
