-- Runs a join and a GROUP BY on its key as one job.
set hive.optimize.correlation=true;
