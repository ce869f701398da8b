#!/usr/bin/env bash
# Installs the OpenCL runtimes that cpu_suite is compared with, from conda-forge, each in a prefix of its own.
set -euo pipefail
peers=${KERJIT_BENCH_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.cache}

install() {
  [ ! -d "$peers/$1/etc/OpenCL/vendors" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "cpu_suite needs micromamba to install $2, and is skipped without it." >&2
    return 0
  fi
  micromamba create --yes --quiet --prefix "$peers/$1" --channel conda-forge "$2"
}

install ocl-intel intel-opencl-rt
install ocl-pocl 'pocl>=7'
