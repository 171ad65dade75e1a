-- Sends every NULL join key to one reducer, as Hive does in an outer join: the starting point for salting.
set skep.join.skip.null.keys=false;
