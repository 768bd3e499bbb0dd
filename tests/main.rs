//! Black-box tests, through the real binary and the public API, on real files,
//! repositories, servers and databases.
//!
//! A test that needs more than Rust and git is `#[ignore]`d with what it needs.
//! `.ci/run` installs that, and runs them all.

mod authoring;
mod base;
mod bounds;
mod bundle;
mod ci;
mod cli;
mod confine;
mod contract;
mod damage;
mod docs;
mod durability;
mod evidence;
mod examples;
mod formats;
mod harness;
mod http_grants;
mod init;
mod item;
mod keys;
mod language;
mod layout;
mod ledger;
mod library;
mod moving;
mod pages;
mod probes;
mod receipt;
mod reports;
mod runners;
mod sandbox;
mod sharing;
mod stamps;
mod status;
mod subjects;
mod support;
mod team;
mod terms;
mod tick;
mod variables;
