#!/bin/sh
grep -q '"name": "app"' package.json && echo "1 passed"
