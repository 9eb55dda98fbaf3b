# Reads `objdump -dC --no-show-raw-insn` of the NEON kernel. Each loop of a register tile may hold only vector
# multiply-adds, loads that are not from the stack, prefetches, and the counting on general registers.

function check_loop(first, last,    at, multiplies, loads, strangers) {
  for (at = first; at <= last; ++at) {
    if (code[at] ~ /^(b|ret)( |$)/) return  # blocks that only lie between a branch and its target
    if (code[at] ~ /^fmla v/) ++multiplies
    else if (code[at] ~ /^ld(r|ur|p) q/ && code[at] !~ /\[(sp|x29)/) ++loads
    else if (code[at] !~ /^(prfu?m |b\.|(adds?|subs?|mov|c?cmp|cbn?z) [xw])/) strangers = strangers "\n  " code[at]
  }
  if (multiplies < 8) return
  printf "%s: %d multiply-adds and %d loads in a loop of %d instructions\n", tile, multiplies, loads, last - first + 1
  if (!checked[tile]++) ++tiles
  if (strangers == "") return
  print "FAILED: it also holds" strangers
  failed = 1
}

/^[0-9a-f]+ </ {
  tile = match($0, /RegisterTile<[a-z]+, 16, 8>::tile<[0-9]>/) ? substr($0, RSTART, RLENGTH) : ""
  split("", line_of)
  next
}

tile != "" && $1 ~ /:$/ {
  line_of[$1] = NR
  $1 = ""
  code[NR] = substr($0, 2)
  target = ($2 ~ /^cb/ ? $4 : $3) ":"
  if ($2 ~ /^(b\.|cb)/ && target in line_of) check_loop(line_of[target], NR)
}

END {
  # Three heights, in two types.
  if (tiles != 6) print "FAILED: found the loops of " tiles + 0 " tiles, not 6"
  exit failed || tiles != 6
}
