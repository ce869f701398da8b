#!/usr/bin/env bash
# usage: on_aarch64.sh PROGRAM [ARGUMENT...]. Runs it under qemu. A death test starts its program anew by the
# name in argv[0], so that name is this script's.
set -euo pipefail
if [ -z "${KERJIT_TEST_EMULATED:-}" ]; then export KERJIT_TEST_EMULATED=$1 && shift; fi
exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "$0" "$KERJIT_TEST_EMULATED" "$@"
