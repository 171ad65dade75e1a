#!/usr/bin/env bash
# Runs each fuzz test for some seconds, in a debug build so that an overflow is a crash.
#
#   scripts/fuzz.sh [SECONDS]                  # ten minutes each by default
#   SKEP_FUZZ_SEED=1234 scripts/fuzz.sh 0      # just that round, to see a failure again
set -euo pipefail
cd "$(dirname "$0")/.."
export SKEP_FUZZ_SECONDS=${1:-600}

# Of the seeds that a test prints, only the last matters: it failed, or it tells how many rounds ran.
cargo test --workspace --lib --test syntax --test reliability -- fuzz_ --nocapture --test-threads 1 2>&1 |
  awk '/seed [0-9]+$/ { if (/^test/) print; else last = $0; next }
       last { print "last " last; last = "" }
       !/^$|Running|running| 0 passed; 0 failed/ { print; fflush() }'
