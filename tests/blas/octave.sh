#!/usr/bin/env bash
# Usage: octave.sh LIBRARY
# Octave's solves and decompositions, with every call split between the CPU and a device.
set -euo pipefail
command -v octave-cli >/dev/null || { echo "skipped: Octave is not installed"; exit 77; }

fail() { echo "$output"; echo "FAILED: $*"; exit 1; }

# The products that check the results call no BLAS.
output=$(LD_PRELOAD=$1 HETERO_OPTIONS="timeout=3600 devices=0 split=0.5 log=summary" octave-cli --norc --no-history --eval '
  times = @(x, y) reshape(sum(x .* reshape(y, [1, size(y)]), 2), rows(x), columns(y));
  rand("state", 1);
  n = 150;
  for unit = [0, 1i]
    a = rand(n) - 0.5 + unit * rand(n);
    b = rand(n, 20) + unit * rand(n, 20);
    positive = times(ctranspose(a), a) + eye(n);
    positive = (positive + ctranspose(positive)) / 2;
    r = chol(positive);
    assert(times(ctranspose(r), r), positive, 1e-10);
    for matrix = {a, positive, r}
      assert(times(matrix{1}, matrix{1} \ b), b, 1e-9);
      assert(times(inv(matrix{1}), matrix{1}), full(eye(n)), 1e-9);
    end
    [v, d] = eig(positive);
    assert(times(positive, v), times(v, full(d)), 1e-10);
    tall = a(:, 1:60);
    [u, s, v] = svd(tall, "econ");
    assert(times(u, times(full(s), ctranspose(v))), tall, 1e-10);
    assert(times(pinv(tall), tall), full(eye(60)), 1e-10);
    assert(tall \ times(tall, b(1:60, :)), b(1:60, :), 1e-10);
    [q, r] = qr(tall, 0);
    assert(times(q, r), tall, 1e-10);
    positive(100, 100) = -1;
    [~, column] = chol(positive);
    assert(column, 100);
  end' 2>&1) || fail "Octave found an error"
for routine in {d,z}{getrf,getrs,getri,potrf,potrs,potri,trtrs,geqrf,gesvd,gelsd} dorgqr zungqr dsyev zheev; do
  grep -qE "$routine +hetero +fixed split .* [1-9][0-9]?%" <<<"$output" || fail "no device worked on $routine"
done
echo "$output"
