# shellcheck shell=bash
## accuracy [OPTION...] [PROGRAM...]   Count wrong and marked stacks on real programs; see --help.

install_science_libraries() {
  conda_environment science python=3.13 'libblas=*=*openblas' dask-core jax 'jaxlib=*=cpu*' mpi4py \
    mpich numba pandas polars pynndescent scikit-learn scipy sympy
}

dev_accuracy() {
  debian_packages python3-pytest
  install_science_libraries
  conda_environment julia julia=1.12
  [[ " $* " == *" --hotline"* ]] || dev_build hotline >&2
  PYTHONPATH=tests:tests/e2e /usr/bin/python3 -m accuracy "$@"
}
