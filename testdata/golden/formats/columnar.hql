-- ORC and Parquet tables keep their rows when columns are added or change type.
CREATE TABLE in_orc (id INT, price DECIMAL(5,2), code CHAR(3), seen TIMESTAMP, tags MAP<STRING,ARRAY<INT>>) STORED AS ORC;
INSERT INTO in_orc SELECT 1, 1.25, 'a', '0001-01-01 00:00:00.000000001', map('x', array(1, NULL));
INSERT INTO in_orc SELECT 300, NULL, 'abc', '9999-12-31 23:59:59.999999999', map('y', array(2));
CREATE TABLE in_parquet STORED AS PARQUET TBLPROPERTIES ('parquet.compression'='ZSTD') AS SELECT * FROM in_orc;
SELECT * FROM in_orc ORDER BY id;
SELECT * FROM in_parquet ORDER BY id;

ALTER TABLE in_parquet ADD COLUMNS (note STRING);
ALTER TABLE in_parquet CHANGE id id BIGINT;
SELECT id, note FROM in_parquet WHERE note IS NULL AND id > 1;

-- Statistics do not hide NaN, which is larger than any number.
CREATE TABLE odd_orc STORED AS ORC AS SELECT explode(array(1.0D, CAST('NaN' AS DOUBLE))) AS x;
CREATE TABLE odd_parquet STORED AS PARQUET AS SELECT * FROM odd_orc;
SELECT x FROM odd_orc WHERE x > 5;
SELECT x FROM odd_parquet WHERE x > 5;

-- A setting names the codec of tables that name none.
set orc.compress=LZO;
INSERT INTO odd_orc VALUES (2);
