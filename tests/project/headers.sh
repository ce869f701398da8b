#!/usr/bin/env bash
# usage: headers.sh INCLUDE_FOLDER COMPILER [OPTION...]. Each public header compiles alone, without a warning.
# The one that needs PyTorch comes first in its own test.
set -euo pipefail
cd "$1"
find kerjit -name '*.hpp' ! -name torch.hpp |
  xargs -I HEADER "${@:2}" -std=c++20 -Wall -Wextra -Wshadow -Werror -fsyntax-only -I. -include HEADER -x c++ /dev/null
