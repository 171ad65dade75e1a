#!/bin/sh
# Copies its input. On a cluster it first says which worker it is on, and waits for the test to open the gate.
if [ -n "$SKEP_TEST_WORKER" ]; then
  echo $$ >"$test_gate/$SKEP_TEST_WORKER"
  while [ -d "$test_gate" ] && [ ! -e "$test_gate/open" ]; do sleep 0.1; done
fi
exec cat
