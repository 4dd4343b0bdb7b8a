#!/bin/sh
# run.sh FOLDER [SECONDS]: builds with Clang's libFuzzer in FOLDER, and fuzzes each parser that we
# wrote. It needs Debian's clang-22 and libclang-rt-22-dev.
set -eu
CC=clang-22 CXX=clang++-22 cmake -S "$(dirname "$0")/../.." -B "$1" -G Ninja \
  -DGATHER_SANITIZE=fuzzer-no-link,address,undefined -DCMAKE_C_FLAGS_RELEASE=-O1 \
  -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG'
cmake --build "$1" --target fuzz_npy fuzz_bounds fuzz_dimension_numbers
cd "$1"
mkdir -p corpus/npy corpus/bounds corpus/dimension_numbers
printf '\223NUMPY\1\0\067\0%s\n0123456789abcdef' \
  "{'descr': '>f4', 'fortran_order': True, 'shape':(2,2)}" >corpus/npy/first
echo '[2, 8], [1, ?], ?' >corpus/bounds/first
echo '#stablehlo.gather<offset_dims = [1, 2], start_index_map = [0], index_vector_dim = 1>' \
  >corpus/dimension_numbers/first
for parser in npy bounds dimension_numbers; do
  ASAN_OPTIONS=allow_user_poisoning=0 bin/fuzz_$parser corpus/$parser -close_fd_mask=2 \
    -max_len=1024 -max_total_time="${2:-600}"
done
