-- Shares a hot join key among the reducers.
set hive.optimize.skewjoin=true;
set hive.skewjoin.key=100000;
