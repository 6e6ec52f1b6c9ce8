# shellcheck shell=bash
# Unpacks Debian's packages of any architecture into a folder. The machine's dpkg is not involved.

# A SYSTEM is an architecture, as in "arm64", or one with another release, as in "amd64-bullseye".

# foreign_apt SYSTEM ARGUMENT...: apt-get, as on a machine where nothing is installed.
foreign_apt() {
  local state=$cache/apt-$1 architecture=${1%-*} sources=() mirror
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  if [[ $1 == *-* ]]; then
    # shellcheck disable=SC2016 # The placeholder is apt's.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror ${1#*-} main" \
      >"$state/sources.list"
    sources=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null)
  fi
  apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
    -o APT::Sandbox::User="$(id -un)" -o Dir::State="$state" -o Dir::State::status="$state/status" \
    -o Dir::Cache="$state" -o Dir::Cache::pkgcache=packages.bin -o Acquire::Languages=none \
    "${sources[@]}" "${@:2}"
}

# download_packages SYSTEM PACKAGE...: prints the files of these and of all that they need.
download_packages() {
  local archives=$cache/apt-$1/archives
  rm -rf "$archives"
  foreign_apt "$1" update >&2
  foreign_apt "$1" install --yes --download-only --no-install-recommends "${@:2}" >&2
  printf '%s\n' "$archives"/*.deb
}

# debian_tree FOLDER SYSTEM PACKAGE...: a root with a merged /usr. No package's scripts run.
debian_tree() {
  local tree=$1 file files link
  [[ $(cat "$tree/.packages" 2>/dev/null) == "${*:3}" ]] && return
  say "unpacking Debian's $2 packages into $tree"
  rm -rf "$tree"
  mkdir -p "$tree"/usr/{bin,sbin,lib,lib64,local}
  ln -s usr/{bin,sbin,lib,lib64} "$tree"
  files=$(download_packages "${@:2}")
  while read -r file; do
    dpkg-deb --fsys-tarfile "$file" |
      tar -x -C "$tree" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
  done <<<"$files"
  # An absolute link would lead the linker out of the tree.
  find "$tree/usr/lib" -lname '/lib/*' -o -lname '/usr/*' | while read -r link; do
    ln -sfnr "$tree$(readlink "$link")" "$link"
  done
  echo "${*:3}" >"$tree/.packages"
}

# debian_kernel FOLDER SYSTEM MODULE...: the stock kernel as FOLDER/vmlinuz, and those of these
# modules that it has as FOLDER/modules/*.ko, whose names sort in the order given.
debian_kernel() {
  local folder=$1 files module number=10
  [[ $(cat "$folder/.modules" 2>/dev/null) == "${*:3}" ]] && return
  say "unpacking Debian's $2 kernel into $folder"
  rm -rf "$folder"
  mkdir -p "$folder"/{modules,all}
  files=$(download_packages "$2" "linux-image-${2%-*}")
  dpkg-deb --fsys-tarfile "$(grep '/linux-image-[0-9]' <<<"$files")" |
    tar -x -C "$folder/all" --transform 's|.*/||' --wildcards './boot/vmlinuz-*' '*/kernel/fs/*.ko*' \
      '*/kernel/net/9p/*.ko*' '*/kernel/drivers/virtio/*.ko*'
  mv "$folder"/all/vmlinuz-* "$folder/vmlinuz"
  for module in "${@:3}"; do
    if [[ -f $folder/all/$module.ko.xz ]]; then unxz "$folder/all/$module.ko.xz"; fi
    if [[ -f $folder/all/$module.ko ]]; then
      mv "$folder/all/$module.ko" "$folder/modules/$((number++))-$module.ko"
    fi
  done
  rm -r "$folder/all"
  echo "${*:3}" >"$folder/.modules"
}
