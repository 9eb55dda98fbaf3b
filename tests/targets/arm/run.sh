#!/usr/bin/env bash
# Usage: run.sh [--all]
# Cross-builds the library for AArch64 in build/arm, reads the NEON kernel's loops, and runs the library's tests
# under QEMU, with PoCL as the device. Without --all, the slowest cases are named and skipped.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=${here%/tests/targets/arm}
sysroot=$root/build/arm/sysroot
build=$root/build/arm/build

packages=(libtbb-dev libeigen3-dev libfmt-dev nlohmann-json3-dev ocl-icd-opencl-dev opencl-clhpp-headers
  pocl-opencl-icd libgtest-dev libgmock-dev)
programs=(library_test dense_test concurrency_test)

# GoogleTest's patterns. Under QEMU, PoCL takes seconds over each kernel, and again for each size of work-group.
slow_to_build=('BatchOf/*' 'Batch.AnAutomatic*' 'Stored.ASecond*' 'JobErrors.*' 'Jobs.AScalar*'
  'Jobs.AStencil*' 'Jobs.TheCheck*' 'Jobs.AKernelSees*' 'Property/*.EveryKindOfDeviceKernel' 'Emulat*'
  'Halves/*.AreSummed*' 'Halves/*.Pass*' 'Halves/*.Keep*' 'Halves/*.ComeIn*'
  'DeviceShare/Flags.*/'{1,2} '*OnTheDevice' 'Routines.GiveTheSameBits*' 'Triangles.*' 'Large.*')
slow_to_multiply=('Device.MatricesLarger*' 'Device.PinnedOperandsOfAny*' 'Property/*.AnySplit*' 'Property/*.Adaptive*'
  'Property/'{2,3}'.EveryCpuKernelOnAny*' 'AsyncOf/*.ManyAtOnce*' 'Batch.AMillion*' 'Jobs.IndexesBeyond*'
  'Routines.'{NeverTouch,OfSeveral,NameABad,ReportTrace}'*' 'Level3/*.RankUpdates' 'Level3/'{2,3}'.*'
  'Factor/*.LuSolves*' 'Factor/*.LuTells*' 'Factor/'{1,2,3}'.*' {Qr,Ldl,Spectral}/{1,2,3}'.*'
  'Qr/0.'{Forms,HasLapacks,Gives}'*' 'Spectral/0.Least*')

joined() { (IFS=: && echo "$*"); }

# The Cortex-A72 has nothing beyond ARMv8.0, as on the oldest boards.
emulate() {
  PATH=$here/bin:$PATH POCL_CACHE_DIR=$build/pocl-cache OCL_ICD_VENDORS=$sysroot/etc/OpenCL/vendors \
    timeout "$seconds_allowed" qemu-aarch64 -cpu cortex-a72 -L "$sysroot" \
    -E "LD_LIBRARY_PATH=$sysroot/usr/lib/aarch64-linux-gnu" "$build/bin/$1" "${@:2}"
}

# skip REASON PATTERN...
skip() {
  local program
  for program in "${programs[@]}"; do
    emulate "$program" --gtest_list_tests --gtest_filter="$(joined "${@:2}")" |
      awk -v reason="$1" '/^[^ ]/ { suite = $1 } /^ / { print "skipped " suite $1 ": " reason }'
  done
  skipped+=("${@:2}")
}

# -O1 builds sooner. The kernels are fully optimised in any build.
cross_build() {
  cmake -S "$root" -B "$build" -G Ninja --log-level=ERROR --toolchain "$here/toolchain.cmake" \
    -DCMAKE_SYSROOT="$sysroot" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG -Wno-psabi" -DHETERO_BUILD_{CLI,BLAS,BENCH}=OFF \
    -DHETERO_WERROR="${HETERO_WERROR:-OFF}" >/dev/null
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target hetero "${programs[@]}"
}

# Side by side, since PoCL builds on one thread. The logs have each case's time.
run_tests() {
  local program status=0
  local -A jobs
  for program in "${programs[@]}"; do
    emulate "$program" --gtest_filter="-$(joined "${skipped[@]}")" >"$build/$program.log" 2>&1 &
    jobs[$program]=$!
  done
  for program in "${programs[@]}"; do
    echo "$program, under QEMU:"
    if wait "${jobs[$program]}"; then
      sed -n '/: Skipped$/,/SKIPPED/p; /PASSED/p' "$build/$program.log"
    else
      cat "$build/$program.log"
      status=1
    fi
  done
  return "$status"
}

case $* in
  "") seconds_allowed=900 ;;
  --all) seconds_allowed=7200 ;;
  *) sed -n '2,4s/^# //p' "${BASH_SOURCE[0]}" >&2 && exit 2 ;;
esac
"$here/sysroot.sh" "$sysroot" "${packages[@]}"
cross_build
aarch64-linux-gnu-objdump -dC --no-show-raw-insn "$build/kernels/CMakeFiles/hetero_cpu_kernels.dir/cpu/neon.cpp.o" |
  awk -f "$here/inner_loops.awk"
skipped=()
if (($# == 0)); then
  skip "PoCL builds its kernels too slowly under QEMU; --all runs it" "${slow_to_build[@]}"
  skip "its products take too long under QEMU; --all runs it" "${slow_to_multiply[@]}"
  echo "skipped the resident calls within other cases: PoCL takes four minutes to build each type's kernels; --all runs them"
  export HETERO_TEST_NO_RESIDENT_CALLS=1
fi
echo "skipped faults_test: it starts copies of itself, which QEMU's user mode cannot do"
echo "skipped schedule_test: its simulations take long, and do not depend on the processor"
echo "skipped the tests of the command line, BLAS and Python: they are not cross-built"
run_tests
