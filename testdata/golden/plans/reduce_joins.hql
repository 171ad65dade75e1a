-- The reduce-side join: what is buffered, and where NULL keys go.
source testdata/shop.hql;

-- The last table is streamed, unless a hint names another.
explain select /*+ streamtable(c) */ id, title, goal from clicks c join pages p on c.page = p.page join goals g on c.page = g.page;
select /*+ streamtable(c) */ id, title, goal from clicks c join pages p on c.page = p.page join goals g on c.page = g.page;

-- NULL keys are dropped in the mapper, spread if an outer join keeps them, and shuffled like others under <=>.
explain select id, title from clicks c left join pages p on c.page = p.page;
select id, title from clicks c left join pages p on c.page = p.page;
explain select a.id, b.id from clicks a join clicks b on a.visitor <=> b.visitor and a.id < b.id;
select a.id, b.id from clicks a join clicks b on a.visitor <=> b.visitor and a.id < b.id;
set skep.join.skip.null.keys=false;
explain select id, title from clicks c left join pages p on c.page = p.page;
select id, title from clicks c left join pages p on c.page = p.page;
set skep.join.skip.null.keys=true;

-- A hot key may be shared out, but only on a side whose rows need not see each other.
set hive.optimize.skewjoin=true;
set hive.skewjoin.key=3;
set mapreduce.job.reduces=3;
explain select id, title from clicks c left join pages p on c.page = p.page;
select id, title from clicks c left join pages p on c.page = p.page;
explain select id, title from clicks c full join pages p on c.page = p.page;
select id, title from clicks c full join pages p on c.page = p.page;
set hive.optimize.skewjoin=false;

-- A key of a padded table still merges, and its padding matches nothing.
select p.page, goal, id from pages p left join goals g on p.page = g.page join clicks c on g.page = c.page;
select p.page, goal, id from pages p full join goals g on p.page = g.page left join clicks c on p.page = c.page and id > 7;

-- With no key, one reducer tries every pair.
explain select title, goal from pages p left join goals g on p.page > g.page + 1;
select title, goal from pages p left join goals g on p.page > g.page + 1;
