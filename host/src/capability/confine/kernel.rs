//! A system on which we have no means to confine a command. `linux/` takes this file's place.

use std::{future::Pending, io, path::PathBuf, sync::Arc};

use rustix::process::Pid;
use tokio::process::Command;

use super::Places;
use crate::record::{Confine, request::Fault};

#[derive(Clone, Copy)]
pub(super) enum Means {}

pub(super) struct Restraint(Means);

impl Means {
    pub fn find(_is_strict: bool) -> Result<Self, &'static str> {
        Err("that takes Linux, on x86-64 or 64-bit ARM")
    }

    pub fn shortfall(&self) -> Option<&'static str> {
        match *self {}
    }
}

impl Restraint {
    pub fn new(means: Means, _: &Confine, _: &Arc<Places>) -> Self {
        Self(means)
    }

    pub fn enclose(&mut self, _: &mut Command) -> io::Result<()> {
        match self.0 {}
    }

    pub fn guard(&mut self, _: Option<Pid>) -> Pending<Fault> {
        match self.0 {}
    }
}

pub(super) fn aliases(_: &[PathBuf]) -> Vec<PathBuf> {
    Vec::new()
}
