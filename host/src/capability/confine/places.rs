//! Where a confined command may read, write and connect.
//!
//! The kernel's rules only allow, and each covers all that lies below it. So a folder that holds
//! something hidden is never granted: its other entries are.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    kernel,
    known::{self, Owner},
};
use crate::{
    capability::launch::{User, search_path},
    record::{Confine, request::Fault},
    system::{State, Way, cache, file},
    text,
};

const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];
const TERMINALS: [&str; 3] = ["/dev/tty", "/dev/ptmx", "/dev/pts"];
/// Semaphores live here, and Python's `multiprocessing` needs those.
const SHARED_MEMORY: &str = "/dev/shm";
/// The sockets through which libc looks up users, and those for hosts.
const USER_SERVICES: [&str; 2] = ["/run/systemd/userdb", "/var/lib/sss/pipes/nss"];
const HOST_SERVICES: [&str; 2] = ["/run/nscd", "/run/systemd/resolve"];

/// What surrounds a command. The paths have no link in them, unless it says so.
pub(in crate::capability) struct Layout<'a> {
    pub state: &'a State,
    /// Where the paths under `confine` start.
    pub contract_folder: &'a Path,
    pub work_tree: &'a Path,
    /// A copy of the work tree, and the folders that go with it.
    pub own: &'a [PathBuf],
    /// Tests that no command may read where they lie. These may have links.
    pub held_out: Vec<PathBuf>,
    pub bytecode: Option<&'a Path>,
    /// Whom it runs as, if not us.
    pub user: Option<&'a User>,
    /// For a command that must leave nothing behind: the folder that all of its own lie in.
    pub sealed_in: Option<&'a Path>,
}

/// Each stands for all below it, and has no link in it.
pub(super) struct Places {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub devices: Vec<PathBuf>,
    /// Where it may connect to a Unix socket.
    pub connectable: Vec<PathBuf>,
    /// What no contract can open.
    pub forbidden: Vec<PathBuf>,
    /// Those, and what a contract can.
    pub hidden: Vec<PathBuf>,
    pub work_tree: PathBuf,
    pub home: Option<PathBuf>,
    /// A place that it can write, and that would have our own git run its code.
    pub way_out: Option<PathBuf>,
    pub is_sealed: bool,
}

impl Places {
    pub fn new(layout: &Layout<'_>, confine: &Confine, temporary: &Path) -> Result<Self, Fault> {
        let owner = layout
            .user
            .map_or(Owner::Host, |user| Owner::Other(&user.home));
        let forbidden = forbidden(layout);
        let hidden = Hidden::new(layout, owner, &forbidden);
        let own = layout.own.iter().map(PathBuf::as_path).chain([temporary]);
        let mut named = Named {
            start: layout.contract_folder,
            home: owner.home(),
            forbidden: &forbidden,
            writable: vec![layout.work_tree.into()],
        };
        let mut caches = named.find_caches(owner);
        caches.retain(|cache| !hidden.covers(cache));
        let mut write = named.find_writable(&confine.write)?;
        let mut read = named.find("read", &confine.read)?;
        write.push(layout.work_tree.into());
        read.extend(write.iter().cloned().chain(["/".into()]));

        let mut places = Self {
            readable: hidden.spread(read),
            writable: own.map(Into::into).collect(),
            devices: real(DEVICES).collect(),
            connectable: Vec::new(),
            hidden: hidden.0.clone(),
            work_tree: layout.work_tree.into(),
            home: owner.home(),
            way_out: None,
            is_sealed: layout.sealed_in.is_some(),
            forbidden,
        };
        if !places.is_sealed {
            places.writable.extend(hidden.spread(write));
            places.connectable.clone_from(&places.writable);
            places.connectable.extend(real(USER_SERVICES));
            if confine.network {
                places.connectable.extend(real(HOST_SERVICES));
            }
            caches.extend(real([SHARED_MEMORY]).chain(real(layout.bytecode)));
            places.writable.extend(hidden.spread(caches));
            places.devices.extend(real(TERMINALS));
        }
        // Another user is kept from ours by their modes.
        if layout.user.is_none() {
            let mut sources = known::sources_of_git().into_iter();
            places.way_out = sources.find(|source| {
                let way = Way::to(source);
                places.writable.iter().any(|place| way.depends_on(place))
            });
        }
        Ok(places)
    }

    pub fn show(&self, path: &Path) -> String {
        let home = self.home.as_ref();
        let below_home = home.and_then(|home| path.strip_prefix(home).ok());
        let path = below_home.map_or(path.into(), |below| Path::new("~").join(below));
        text::clean(path.to_string_lossy().trim_end_matches('/'), 200)
    }
}

pub(super) fn covers(places: &[PathBuf], path: &Path) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

fn real(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> impl Iterator<Item = PathBuf> {
    paths
        .into_iter()
        .filter_map(|path| path.as_ref().canonicalize().ok())
}

/// Our state folder, the user's usual one, and wherever a link in them leads, as to a mounted key.
fn forbidden(layout: &Layout<'_>) -> Vec<PathBuf> {
    let mut folders = vec![layout.state.folder().into()];
    folders.extend(State::platform_folder());
    let mut paths = folders.clone();
    for folder in folders
        .iter()
        .flat_map(|folder| [folder.clone(), folder.join("keys")])
    {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        paths.extend(links.map(|entry| entry.path()));
    }
    real(paths).collect()
}

struct Hidden(Vec<PathBuf>);

impl Hidden {
    fn new(layout: &Layout<'_>, owner: Owner<'_>, forbidden: &[PathBuf]) -> Self {
        let mut paths = owner.credentials(layout.work_tree);
        paths.extend_from_slice(forbidden);
        // One that is within the work tree is refused by its probe, and holds nothing back.
        paths.extend(real(&layout.held_out).filter(|path| !path.starts_with(layout.work_tree)));
        // It has the copies that other checks run in, unless it lies within the work tree.
        if let Some(ours) = cache::folder() {
            let _ = file::create_private(&ours);
            paths.extend(real([ours]).filter(|path| !path.starts_with(layout.work_tree)));
        }
        paths.extend(kernel::aliases(&paths));
        // Root could read the key from the disk itself.
        paths.push("/dev".into());
        Self(paths)
    }

    fn covers(&self, path: &Path) -> bool {
        covers(&self.0, path)
    }

    /// All that lies in these, but for what is hidden below them.
    fn spread(&self, mut pending: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut places = Vec::new();
        while let Some(path) = pending.pop() {
            // These are also the way through a folder that cannot be listed.
            let below = self
                .0
                .iter()
                .filter_map(|hidden| hidden.strip_prefix(&path).ok());
            let ways = below.filter_map(|below| Some(path.join(below.iter().next()?)));
            let mut entries: BTreeSet<PathBuf> = ways.collect();
            if entries.is_empty() {
                places.push(path);
                continue;
            }
            let listed = fs::read_dir(&path).into_iter().flatten().flatten();
            let unlinked =
                listed.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            entries.extend(unlinked.map(|entry| entry.path()));
            pending.extend(entries.into_iter().filter(|entry| !self.0.contains(entry)));
        }
        places
    }
}

/// Finds the places that are named, through no link that the work could have made.
struct Named<'a> {
    start: &'a Path,
    home: Option<PathBuf>,
    forbidden: &'a [PathBuf],
    /// So far.
    writable: Vec<PathBuf>,
}

impl Named<'_> {
    fn find_caches(&mut self, owner: Owner<'_>) -> Vec<PathBuf> {
        let mut caches = Vec::new();
        for cache in owner.caches().iter().filter(|cache| cache.exists()) {
            if let Ok(cache) = self.follow(cache) {
                caches.push(cache.clone());
                self.writable.push(cache);
            }
        }
        caches
    }

    /// One that is missing is made, unless it is named like a file.
    fn find_writable(&mut self, names: &[String]) -> Result<Vec<PathBuf>, Fault> {
        let spelled = names.iter().filter_map(|name| self.spell(name));
        self.writable.extend(real(Vec::from_iter(spelled)));
        let paths = self.find("write", names)?;
        for (path, name) in paths.iter().zip(names) {
            if path.extension().is_none() || name.ends_with('/') {
                let _ = fs::create_dir_all(path);
            }
            search_path::distrust(path);
        }
        Ok(paths)
    }

    fn find(&self, key: &str, names: &[String]) -> Result<Vec<PathBuf>, Fault> {
        let mut paths = Vec::new();
        for name in names {
            let refuse = |why: &str| Fault::Denied(format!("`confine.{key}` names {name}, {why}"));
            let spelled = self
                .spell(name)
                .ok_or_else(|| refuse("and there is no home folder; set HOME"))?;
            let path = self
                .follow(&spelled)
                .map_err(|error| refuse(&format!("but {error}")))?;
            if covers(self.forbidden, &path) {
                return Err(refuse(
                    "which is in the state folder; no command may have that",
                ));
            }
            paths.push(path);
        }
        Ok(paths)
    }

    fn spell(&self, name: &str) -> Option<PathBuf> {
        match Path::new(name).strip_prefix("~") {
            Ok(below) => Some(self.home.as_ref()?.join(below)),
            Err(_) => Some(self.start.join(name)),
        }
    }

    /// Like `canonicalize`, for a path whose end may be missing.
    fn follow(&self, path: &Path) -> io::Result<PathBuf> {
        let way = Way::to(path);
        let root_and_us = [0, rustix::process::geteuid().as_raw()];
        let is_sound = |link: &Path| {
            let is_ours = link
                .symlink_metadata()
                .is_ok_and(|link| root_and_us.contains(&link.uid()));
            is_ours && !covers(&self.writable, link) && !way.is_endless()
        };
        match way.links.iter().find(|link| !is_sound(link)) {
            Some(link) => Err(io::Error::other(format!(
                "{} is a link that the work could have made; name where it should lead",
                link.display()
            ))),
            None => Ok(way.end),
        }
    }
}
