#!/usr/bin/env python3
import sys
from itertools import groupby

for word, pairs in groupby((line.split("\t") for line in sys.stdin), key=lambda pair: pair[0]):
    print(word, sum(int(count) for _, count in pairs), sep="\t")
