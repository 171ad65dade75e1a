-- Two tables that are small enough to check answers by eye. Ed has no team, Di no pay, and Pune no staff.
create table staff (id int, name string, team int, pay int);
insert into staff values
  (1, 'ann', 10, 300), (2, 'bo', 10, 200), (3, 'cy', 20, 200), (4, 'di', 20, null), (5, 'ed', null, 100);
create table teams (team int, city string);
insert into teams values (10, 'Oslo'), (20, 'Lima'), (30, 'Pune');
