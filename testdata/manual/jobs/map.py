#!/usr/bin/env python3
import sys

for word in sys.stdin.read().split():
    print(word, 1, sep="\t")
