-- Drops NULL join keys in the mappers, or spreads them over the reducers if an outer join keeps their rows.
set skep.join.skip.null.keys=true;
