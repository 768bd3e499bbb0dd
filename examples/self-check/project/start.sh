#!/bin/sh
grep -c '"old_host"' config.json
