dfs -mkdir -p ${scratch}/in/day;
dfs -touchz ${scratch}/in/_SUCCESS;
dfs -put testdata/site/pages.txt ${scratch}/in/day;
dfs -ls ${scratch}/in ${scratch}/in/day;
dfs -cat ${scratch}/in/*/*.txt;

-- Nothing is replaced or removed by accident.
dfs -put testdata/site/pages.txt ${scratch}/in/day;
dfs -cp -f ${scratch}/in/day/pages.txt ${scratch}/in/day;
dfs -rm ${scratch}/in;

dfs -rm -r -skipTrash ${scratch}/in;
dfs -rm -r -f ${scratch}/in;
dfs -ls ${scratch}/in;

!echo two   words;
