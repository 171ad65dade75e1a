-- Runs a statement's independent jobs at the same time.
set hive.exec.parallel=true;
