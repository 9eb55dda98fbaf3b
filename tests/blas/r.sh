#!/usr/bin/env bash
# Usage: r.sh LIBRARY
# R's eigen, svd, prcomp and solve on a device. The signs of eigenvectors must not depend on the backend.
set -euo pipefail
command -v Rscript >/dev/null || { echo "skipped: R is not installed"; exit 77; }

fail() { echo "$output"; echo "FAILED: $*"; exit 1; }

# shellcheck disable=SC2016 # the dollars are R's
run() {
  LD_PRELOAD=$1 HETERO_OPTIONS="timeout=3600 devices=0 split=$2 log=summary" Rscript --vanilla -e '
    options(matprod = "internal")
    set.seed(1)
    near <- function(x, y) stopifnot(max(abs(x - y)) < 1e-9)
    x <- matrix(rnorm(200 * 80), 200)
    s <- svd(x)
    near(s$u %*% (s$d * t(s$v)), x)
    near(prcomp(x, center = FALSE)$sdev, s$d / sqrt(199))
    gram <- t(x) %*% x
    near(eigen(gram)$values, s$d^2)
    near(solve(gram) %*% gram, diag(80))
    # Its tridiagonal form changes with the last bits of its entries, and so would the signs.
    places <- sort(runif(150))
    kernel <- exp(-5 * abs(outer(places, places, "-")))
    e <- eigen(kernel)
    near(e$vectors %*% (e$values * t(e$vectors)), kernel)
    cat("signs", sign(apply(e$vectors, 2, function(v) v[which.max(abs(v))])), "\n")' 2>&1
}

output=$(run "$1" 1) || fail "R found an error"
! grep -q "no call" <<<"$output" || fail "a helper of R spoke up"
for routine in dgesdd dsyevr dgesv; do
  grep -qE "$routine +hetero +fixed split .* (9[0-9]|100)%" <<<"$output" || fail "no device worked on $routine"
done
[[ $(grep ^signs <<<"$output") == "$(run "$1" 0 | grep ^signs)" ]] || fail "the signs differ on the CPU"
echo "$output"
