//! A command's places, as a Landlock ruleset.

use std::{io, os::fd::OwnedFd, path::Path};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};

use super::{Places, means::GUARDS_SIGNALS};

pub(super) fn ruleset(abi: i32, places: &Places) -> io::Result<OwnedFd> {
    let ruleset = build(abi, places).map_err(io::Error::other)?;
    ruleset.ok_or_else(|| io::Error::other("Landlock made no ruleset"))
}

fn build(version: i32, places: &Places) -> Result<Option<OwnedFd>, RulesetError> {
    let abi = ABI::from(version);
    let all = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?;
    if version >= GUARDS_SIGNALS {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let mut ruleset = ruleset.create()?;

    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix);
    let device = all & (AccessFs::from_read(abi) | AccessFs::WriteFile | AccessFs::IoctlDev);
    // Tools list the folders above a project, and this right too covers all below it.
    let everywhere = vec!["/".into()];
    for (paths, rights) in [
        (&everywhere, AccessFs::ReadDir.into()),
        (&places.readable, AccessFs::from_read(abi)),
        (&places.writable, write),
        (&places.devices, device),
        (&places.connectable, all & AccessFs::ResolveUnix),
    ] {
        for rule in paths.iter().filter_map(|path| rule(path, rights, abi)) {
            ruleset = ruleset.add_rule(rule)?;
        }
    }
    Ok(ruleset.into())
}

/// `None` for what has gone, or has become a link, since the places were listed.
fn rule(path: &Path, mut rights: BitFlags<AccessFs>, abi: ABI) -> Option<PathBeneath<OwnedFd>> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let file = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
    if !FileType::from_raw_mode(fstat(&file).ok()?.st_mode).is_dir() {
        rights &= AccessFs::from_file(abi);
    }
    (!rights.is_empty()).then(|| PathBeneath::new(file, rights))
}
