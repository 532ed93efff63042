//! Keeps the memory that a run frees within reach of the next allocation.

/// glibc gives freed memory back to the system unless it has seen a block of that size come and go.
/// Each tensor would then fault its pages in anew, which takes a quarter of a run's time. The block
/// is as large as glibc will count, and is never touched.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn retain_freed_memory() {
    use std::alloc::{GlobalAlloc, Layout, System};

    const BLOCK: Layout = Layout::new::<[u8; 31 << 20]>();
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the layout is not empty, and a block is freed with the layout that it was made with.
    // Going past the global allocator keeps the block out of any count that a program makes there.
    ONCE.call_once(|| unsafe {
        let block = std::hint::black_box(System.alloc(BLOCK));
        if !block.is_null() {
            System.dealloc(block, BLOCK);
        }
    });
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn retain_freed_memory() {}
