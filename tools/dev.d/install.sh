# shellcheck shell=bash
# Installs from Debian and conda-forge.

# Outside the checkout, so that it is shared, and readable by the ordinary user of root's tests.
if ((EUID == 0)); then cache=/var/cache/hotline-dev; else cache=$HOME/.cache/hotline-dev; fi

say() { echo "tools/dev: $*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# debian_packages PACKAGE...
debian_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian, so install your system's counterparts of: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_environment NAME SPEC...: makes $cache/NAME hold these packages, if micromamba is here.
conda_environment() {
  local prefix=$cache/$1 specs=("${@:2}")
  [[ $(cat "$prefix/.specs" 2>/dev/null) == "${specs[*]}" ]] && return
  if ! command -v micromamba >/dev/null; then
    say "micromamba is not on PATH, so what needs conda-forge's $1 will be skipped"
    return
  fi
  say "installing conda-forge's ${specs[*]}"
  rm -rf "$prefix"
  MAMBA_ROOT_PREFIX=$cache/mamba micromamba create --quiet --yes --prefix "$prefix" \
    --override-channels --channel conda-forge "${specs[@]}"
  echo "${specs[*]}" >"$prefix/.specs"
}
