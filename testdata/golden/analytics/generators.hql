-- Table functions and LATERAL VIEW.
create table posts as
select 1 id, array('a', 'b') tags, map('likes', 3) counts, '{"by":"ann","at":{"x":1.50,"y":[1, 2]}}' body,
  'http://example.com/p?id=7&t=x#top' link
union all
select 2, split(cast(null as string), ','), map('likes', 0, 'shares', 1), 'not json', 'not a link';

select id, tag from posts lateral view explode(tags) t as tag order by id, tag;

select id, place, tag, name, total from posts
lateral view outer posexplode(tags) t as place, tag
lateral view explode(counts) c as name, total
order by id, place, name;

select id, j.*, u.* from posts
lateral view json_tuple(body, 'by', 'at', 'missing') j as author, spot, missing
lateral view parse_url_tuple(link, 'HOST', 'PATH', 'QUERY:id', 'host') u as host, path, query_id, misspelt
order by id;

-- As lenient as Hive's JSON parser. The last of two members with one name wins.
select json_tuple('{"a":"x\\qy", "b":null, "c":1, "c":1e2, "d":12345678901234567890123} more', 'a', 'b', 'c', 'd', 'a');

-- A NULL struct gives a row of NULLs.
select inline(array(named_struct('n', 1, 's', 'one'), null));

select id, s.* from posts lateral view stack(2, 'id', id, 'tags') s as name, number order by id, name;
