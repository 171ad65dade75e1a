set hivevar:d=${scratch}/d;
dfs -mkdir -p ${d}/in/sub ${d}/out;
create table words (w string) location '${d}/words';
insert into words values ('one');
insert into words values ('two');

-- Folders are copied whole, and a second copy goes inside the first.
dfs -cp ${d}/words ${d}/in/words;
dfs -touchz ${d}/in/words/_SUCCESS;
dfs -cp ${d}/in ${d}/copy;
dfs -cp ${d}/in ${d}/copy;
dfs -ls -R -C ${d}/copy/in;
dfs -cp ${d}/in ${d}/copy;
dfs -cp -f ${d}/in ${d}/copy;
dfs -cp ${d}/in ${d}/in/sub;
dfs -cp ${d}/words/* ${d}/nowhere;
dfs -du -v ${d}/copy;
dfs -count ${d}/copy ${d}/words;
dfs -find ${d}/copy -iname _success;

-- The result of an earlier merge is not merged again.
dfs -getmerge -nl -skip-empty-file ${d}/in/words ${d}/in/words/all;
dfs -cat ${d}/in/words/all;
dfs -getmerge ${d}/in/words ${d}/in/words/all;
dfs -appendToFile ${d}/words/000000_0 ${d}/in/words/all;
dfs -tail ${d}/in/words/all;

-- A move replaces nothing.
dfs -mv ${d}/in/words/all ${d}/out;
dfs -mv ${d}/words/000000_0 ${d}/out/all;
dfs -mv ${d}/{words,in/words}/000000_0 ${d}/out;
dfs -moveFromLocal ${d}/in ${d}/out/moved;
dfs -ls ${d}/out;

dfs -chmod 640 ${d}/out/all;
dfs -chmod +x,g-r ${d}/out/all;
dfs -D hive.local.time.zone=GMT+01:00 -touch -t 20200102:030405 ${d}/out/all;
dfs -cp -p ${d}/out/all ${d}/out/same;
dfs -stat '%n %F %b %a %A %y' ${d}/out/same;
dfs -setrep -w 3 ${d}/out;

dfs -test -d ${d}/out;
dfs -test -z ${d}/out/all;
dfs -test -e ${d}/in;

-- Wildcards match hidden names.
dfs -rmdir ${d}/out/moved/words;
dfs -rm -skipTrash ${d}/out/moved/words/*;
dfs -rmdir ${d}/out/moved/*;
dfs -ls ${d}/out/moved;

dfs -createSnapshot ${d};
dfs -getmerg ${d}/words ${d}/x;
dfs -tail -f ${d}/out/all;

set hive.exec.compress.output=true;
set mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec;
insert overwrite directory '${d}/packed' select min(w) from words;
dfs -text ${d}/packed/*.gz;
