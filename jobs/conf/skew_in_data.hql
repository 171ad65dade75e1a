-- Aggregates in two jobs, the first of which spreads a hot key over the reducers.
set hive.groupby.skewindata=true;
