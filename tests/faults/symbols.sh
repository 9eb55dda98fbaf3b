#!/usr/bin/env bash
# Usage: symbols.sh LIBHETERO HEADERS CPU_KERNEL_OBJECT...
# The library exports only what its headers declare. And no CPU kernel defines a weak symbol without its
# instruction set in the name, since the linker could hand that AVX code to a CPU that has none.
set -euo pipefail
library=$1 headers=$2
shift 2

fail() { echo "FAILED: $*" >&2; exit 1; }

untagged() { awk -v tag="$1" '$2 ~ /^[VWuvw]$/ && !index($1, tag) && $1 !~ /^(DW\.ref\.|__clang_call_terminate)/'; }

# Prints the exports whose last name is not in a header, or that lie in a private namespace.
undeclared() {
  local symbol name
  while read -r symbol; do
    name=${symbol%%[[(]*}
    name=${name/detail::Routines::/}  # the public header's templates call these
    if ! [[ $name =~ ^((typeinfo|typeinfo\ name|vtable)\ for\ )?hetero(_|::) && $name != *detail::* ]] ||
      ! grep -rqwF -- "${name##*::}" "$headers"; then
      echo "$symbol"
    fi
  done
}

[[ $(untagged isa_avx2 <<<'_ZSt3minIlERKT_S2_S2_ W 0 10') ]] || fail "an untagged symbol goes unnoticed"
[[ $(undeclared <<<$'hetero::detail::gemm()\nhetero::secret()\nstd::vector' | wc -l) == 3 ]] ||
  fail "an undeclared export goes unnoticed"

(($# > 0)) || fail "no objects were given"
for object in "$@"; do
  name=$(basename "$object" .cpp.o)
  symbols=$(nm --defined-only --portability "$object")
  [[ $symbols == *"${name}_kernel"* ]] || fail "$object does not define its kernel"
  found=$(untagged "isa_$name" <<<"$symbols")
  [[ -z $found ]] || fail "$object has untagged weak symbols: $found"
done

exports=$(nm --dynamic --defined-only --demangle "$library" | cut -d ' ' -f 3-)
[[ $exports == *hetero_dgemm* ]] || fail "$library does not export hetero_dgemm"
found=$(undeclared <<<"$exports")
[[ -z $found ]] || fail "$library exports more than its interface: $found"
