# shellcheck shell=bash
# Unpacks Debian's packages of any architecture into a folder. The machine's dpkg is not involved.

# foreign_apt ARCHITECTURE ARGUMENT...: apt-get, as on a machine where nothing is installed.
foreign_apt() {
  local state=$cache/apt-$1
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  apt-get -qq -o APT::Architecture="$1" -o APT::Architectures="$1" -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
    -o Dir::Cache::pkgcache=packages.bin -o Acquire::Languages=none "${@:2}"
}

# download_packages ARCHITECTURE PACKAGE...: prints the files of these and of all that they need.
download_packages() {
  local archives=$cache/apt-$1/archives
  rm -rf "$archives"
  foreign_apt "$1" update >&2
  foreign_apt "$1" install --yes --download-only --no-install-recommends "${@:2}" >&2
  printf '%s\n' "$archives"/*.deb
}

# debian_tree FOLDER ARCHITECTURE PACKAGE...: a root with a merged /usr. No package's scripts run.
debian_tree() {
  local tree=$1 file files link
  [[ $(cat "$tree/.packages" 2>/dev/null) == "${*:3}" ]] && return
  say "unpacking Debian's $2 packages into $tree"
  rm -rf "$tree"
  mkdir -p "$tree"/usr/{bin,sbin,lib}
  ln -s usr/bin usr/sbin usr/lib "$tree"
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

# debian_kernel FOLDER ARCHITECTURE MODULE...: the stock kernel as FOLDER/vmlinuz, and these modules
# as FOLDER/modules/*.ko, whose names sort in the order given.
debian_kernel() {
  local folder=$1 files module number=10
  [[ $(cat "$folder/.modules" 2>/dev/null) == "${*:3}" ]] && return
  say "unpacking Debian's $2 kernel into $folder"
  rm -rf "$folder"
  mkdir -p "$folder/modules"
  files=$(download_packages "$2" "linux-image-$2")
  dpkg-deb --fsys-tarfile "$(grep '/linux-image-[0-9]' <<<"$files")" |
    tar -x -C "$folder" --transform 's|.*/||' --wildcards --files-from <(
      echo './boot/vmlinuz-*'
      printf '*/%s.ko\n' "${@:3}"
    )
  mv "$folder"/vmlinuz-* "$folder/vmlinuz"
  for module in "${@:3}"; do
    mv "$folder/$module.ko" "$folder/modules/$((number++))-$module.ko"
  done
  echo "${*:3}" >"$folder/.modules"
}
