//! The functions of `wasi:filesystem`, over [`Filesystem`](super::Filesystem).

use std::{any::Any, time::Duration, vec};

use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, FsError, FsResult,
    bindings::filesystem::{
        preopens,
        types::{
            self, Advice, Datetime, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType,
            DirectoryEntry, DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp,
            OpenFlags, PathFlags,
        },
    },
};

use super::{Guest, Seen, content::Content};
use crate::record::{
    Digest,
    request::{Node, NodeKind},
};

/// Linux's own limit.
const MAX_PATH: usize = 4096;

type Handle = Resource<Descriptor>;
type Listing = vec::IntoIter<(String, NodeKind)>;

/// What a descriptor stands for.
struct Open {
    path: String,
    seen: Seen,
    content: Option<Content>,
}

/// The generated traits name wasmtime's types for resources, and the table holds ours.
fn cast<A: 'static, B: 'static>(resource: &Resource<A>) -> Resource<B> {
    Resource::new_own(resource.rep())
}

impl Guest {
    fn hand_over<T: Any + Send, R: 'static>(&mut self, value: T) -> FsResult<Resource<R>> {
        Ok(cast(&self.wasi().table.push(value)?))
    }

    fn opened(&mut self, handle: &Handle) -> FsResult<&Open> {
        Ok(self.wasi().table.get(&cast(handle))?)
    }

    fn content(&mut self, handle: &Handle) -> FsResult<Content> {
        match self.opened(handle)? {
            Open {
                content: Some(content),
                ..
            } => Ok(content.clone()),
            open if open.seen.node == Node::Folder => Err(ErrorCode::IsDirectory.into()),
            _ => Err(ErrorCode::Invalid.into()),
        }
    }

    async fn below(&mut self, folder: &Handle, path: &str) -> FsResult<String> {
        let folder = self.opened(folder)?;
        if folder.seen.node != Node::Folder {
            return Err(ErrorCode::NotDirectory.into());
        }
        if path.starts_with('/') {
            return Err(ErrorCode::NotPermitted.into());
        }
        if folder.path.len() + path.len() > MAX_PATH {
            return Err(ErrorCode::NameTooLong.into());
        }
        let folder = folder.path.clone();
        self.wasi().files.below(&folder, path).await
    }
}

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        if !self.broker.offers_filesystem() {
            return Ok(Vec::new());
        }
        let top = self.wasi().table.push(Open {
            path: ".".into(),
            seen: Seen::FOLDER,
            content: None,
        })?;
        Ok(vec![(cast(&top), "/".into())])
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.wasi().table.get(&error)?.downcast_ref().copied())
    }
}

macro_rules! read_only {
    ($($name:ident($($parameter:ty),*)),* $(,)?) => {
        $(async fn $name(&mut self, _: Handle, $(_: $parameter),*) -> FsResult<()> {
            Err(ErrorCode::ReadOnly.into())
        })*
    };
}

impl types::HostDescriptor for Guest {
    async fn open_at(
        &mut self,
        folder: Handle,
        path_flags: PathFlags,
        path: String,
        open_flags: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        if open_flags.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
            || flags.contains(DescriptorFlags::WRITE)
        {
            return Err(ErrorCode::ReadOnly.into());
        }
        let path = self.below(&folder, &path).await?;
        let files = &mut self.wasi().files;
        let seen = files.look(&path, follows(path_flags)).await?;
        let content = match seen.node {
            Node::Folder => None,
            Node::Link(_) => return Err(ErrorCode::Loop.into()),
            _ if open_flags.contains(OpenFlags::DIRECTORY) => {
                return Err(ErrorCode::NotDirectory.into());
            }
            Node::File(size) => Some(files.blocks.open(files.name(&path)?, size)),
            Node::Other => None,
        };
        self.hand_over(Open {
            path,
            seen,
            content,
        })
    }

    fn read_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream: DynInputStream = Box::new(self.content(&file)?.stream(offset));
        self.hand_over(stream)
    }

    async fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.content(&file)?.read(offset, length).await?;
        Ok((bytes.to_vec(), bytes.is_empty() && length > 0))
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let path = self.below(&folder, ".").await?;
        let listing: Listing = self.wasi().files.list(&path).await?.into_iter();
        self.hand_over(listing)
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        Ok(stat(&self.opened(&handle)?.seen))
    }

    async fn stat_at(
        &mut self,
        folder: Handle,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let path = self.below(&folder, &path).await?;
        Ok(stat(&self.wasi().files.look(&path, follows(flags)).await?))
    }

    async fn readlink_at(&mut self, folder: Handle, path: String) -> FsResult<String> {
        let path = self.below(&folder, &path).await?;
        match self.wasi().files.look(&path, false).await?.node {
            Node::Link(target) => Ok(target),
            _ => Err(ErrorCode::Invalid.into()),
        }
    }

    async fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        Ok(stat(&self.opened(&handle)?.seen).type_)
    }

    async fn get_flags(&mut self, _: Handle) -> FsResult<DescriptorFlags> {
        Ok(DescriptorFlags::READ)
    }

    async fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        Ok(identity(&self.opened(&handle)?.path))
    }

    async fn metadata_hash_at(
        &mut self,
        folder: Handle,
        _: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(identity(&self.below(&folder, &path).await?))
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> wasmtime::Result<bool> {
        let path = self.opened(&one)?.path.clone();
        Ok(path == self.opened(&other)?.path)
    }

    async fn advise(&mut self, _: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.wasi().table.delete::<Open>(cast(&handle))?;
        Ok(())
    }

    read_only! {
        sync(),
        sync_data(),
        set_size(u64),
        set_times(NewTimestamp, NewTimestamp),
        set_times_at(PathFlags, String, NewTimestamp, NewTimestamp),
        create_directory_at(String),
        remove_directory_at(String),
        unlink_file_at(String),
        link_at(PathFlags, String, Handle, String),
        symlink_at(String, String),
        rename_at(String, Handle, String),
    }

    async fn write(&mut self, _: Handle, _: Vec<u8>, _: u64) -> FsResult<u64> {
        Err(ErrorCode::ReadOnly.into())
    }

    fn write_via_stream(&mut self, _: Handle, _: u64) -> FsResult<Resource<DynOutputStream>> {
        Err(ErrorCode::ReadOnly.into())
    }

    fn append_via_stream(&mut self, _: Handle) -> FsResult<Resource<DynOutputStream>> {
        Err(ErrorCode::ReadOnly.into())
    }
}

impl types::HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing: &mut Listing = self.wasi().table.get_mut(&cast(&stream))?;
        Ok(listing.next().map(|(name, kind)| DirectoryEntry {
            type_: type_of(kind),
            name,
        }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.wasi().table.delete::<Listing>(cast(&stream))?;
        Ok(())
    }
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

/// The one time that is recorded stands for all three.
fn stat(Seen { node, modified }: &Seen) -> DescriptorStat {
    let time = modified.map(Duration::from_nanos).map(|time| Datetime {
        seconds: time.as_secs(),
        nanoseconds: time.subsec_nanos(),
    });
    let (kind, size) = match node {
        Node::File(size) => (NodeKind::File, *size),
        Node::Folder => (NodeKind::Folder, 0),
        Node::Link(target) => (NodeKind::Link, target.len() as u64),
        Node::Other => (NodeKind::Other, 0),
    };
    DescriptorStat {
        type_: type_of(kind),
        link_count: 1,
        size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    }
}

fn type_of(kind: NodeKind) -> DescriptorType {
    match kind {
        NodeKind::File => DescriptorType::RegularFile,
        NodeKind::Folder => DescriptorType::Directory,
        NodeKind::Link => DescriptorType::SymbolicLink,
        NodeKind::Other => DescriptorType::Unknown,
    }
}

/// What libc gives as the inode. It goes by the path, so that a replay sees the same.
fn identity(path: &str) -> MetadataHashValue {
    let digest = Digest::of(path).bytes();
    let half = |start| u64::from_le_bytes(std::array::from_fn(|index| digest[start + index]));
    MetadataHashValue {
        lower: half(0),
        upper: half(8),
    }
}
