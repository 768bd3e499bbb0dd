//! Memory that compiled code is read into, authenticated in, and run from.
//!
//! Most of a short tick would otherwise go to page faults: megabytes of code are
//! read into one buffer, and then copied to another by wasmtime. Here they are
//! read once, into huge pages.

use std::{
    io,
    ptr::{self, NonNull},
    sync::Mutex,
};

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use wasmtime::{CustomCodeMemory, Engine, component::Component};

use crate::system::task::lock;

/// Other processors need their instruction caches flushed, which is best left to wasmtime.
pub(super) const RUNS_IN_PLACE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));
const HUGE_PAGE: usize = 2 << 20;

/// The images that wasmtime is using. It tells us when it is done with one.
static IN_USE: Mutex<Vec<Image>> = Mutex::new(Vec::new());

pub(super) struct Image {
    mapping: NonNull<[u8]>,
    /// Within the mapping, from the start of a huge page.
    bytes: NonNull<[u8]>,
}

// SAFETY: it owns its mapping, as a `Box` owns its allocation.
unsafe impl Send for Image {}

impl Image {
    pub fn zeroed(length: usize) -> io::Result<Self> {
        let size = length.next_multiple_of(HUGE_PAGE) + HUGE_PAGE;
        // SAFETY: with no address given, this disturbs no other mapping.
        let start = unsafe {
            mm::mmap_anonymous(
                ptr::null_mut(),
                size,
                ProtFlags::READ | ProtFlags::WRITE,
                MapFlags::PRIVATE,
            )
        }?;
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no content. A kernel without huge pages declines it.
        let _ = unsafe { mm::madvise(start, size, mm::Advice::LinuxHugepage) };
        let start = NonNull::new(start.cast::<u8>()).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: the mapping has a huge page to spare for this.
        let aligned = unsafe {
            start.add(start.addr().get().next_multiple_of(HUGE_PAGE) - start.addr().get())
        };
        Ok(Self {
            mapping: NonNull::slice_from_raw_parts(start, size),
            bytes: NonNull::slice_from_raw_parts(aligned, length),
        })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: they are mapped, initialised, and borrowed from `self`.
        unsafe { self.bytes.as_mut() }
    }

    /// # Safety
    /// As for [`into_component`](Self::into_component), of all of `code`.
    pub unsafe fn load_copy(engine: &Engine, code: &[u8]) -> wasmtime::Result<Component> {
        let mut image = Self::zeroed(code.len())?;
        image.bytes().copy_from_slice(code);
        // SAFETY: the caller's promise.
        unsafe { image.into_component(engine, code.len()) }
    }

    /// # Safety
    /// The first `length` bytes are what an engine with these settings compiled.
    pub unsafe fn into_component(
        mut self,
        engine: &Engine,
        length: usize,
    ) -> wasmtime::Result<Component> {
        let code = &self.bytes()[..length];
        if !RUNS_IN_PLACE {
            // SAFETY: the caller's promise.
            return unsafe { Component::deserialize(engine, code) };
        }
        let code = NonNull::from(code);
        lock(&IN_USE).push(self);
        // SAFETY: the caller's promise. Nothing can reach the image to change it
        // now, and it stays mapped until wasmtime drops its code.
        unsafe { Component::deserialize_raw(engine, code) }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing refers to it any more.
        let _ = unsafe { mm::munmap(self.mapping.as_ptr().cast(), self.mapping.len()) };
    }
}

/// Makes an image's code executable. With this set, all code must come from an [`Image`].
pub(super) struct Publisher;

impl CustomCodeMemory for Publisher {
    fn required_alignment(&self) -> usize {
        4096
    }

    fn publish_executable(&self, text: *const u8, length: usize) -> wasmtime::Result<()> {
        // SAFETY: these are whole pages of an image, which no one writes to again.
        Ok(unsafe {
            mm::mprotect(
                text.cast_mut().cast(),
                length,
                MprotectFlags::READ | MprotectFlags::EXEC,
            )
        }?)
    }

    /// Wasmtime calls this as it drops the code, and reads none of it afterwards.
    fn unpublish_executable(&self, text: *const u8, _: usize) -> wasmtime::Result<()> {
        lock(&IN_USE).retain(|image| {
            text.addr().wrapping_sub(image.bytes.addr().get()) >= image.bytes.len()
        });
        Ok(())
    }
}
