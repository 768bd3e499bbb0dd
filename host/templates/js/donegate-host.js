// Connects the helper to the real host. `donegate probe build` loads this ahead of the probe.

import * as console from "donegate:probe/console@1.1.0";
import * as files from "donegate:probe/files@1.1.0";
import * as git from "donegate:probe/git@1.1.0";
import * as http from "donegate:probe/http@1.1.0";
import * as process from "donegate:probe/process@1.1.0";
import * as review from "donegate:probe/review@1.1.0";
import * as sql from "donegate:probe/sql@1.1.0";
import * as workspace from "donegate:probe/workspace@1.1.0";

import { connect } from "./donegate-probe.js";

connect({ console, files, git, http, process, review, sql, workspace });
