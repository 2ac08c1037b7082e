//! Tunes the C library's allocator.

/// glibc grows a thread's heap a page at a time, with a system call for each. Pages that are set aside
/// but never touched cost no memory.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn grow_in_large_steps() {
    use std::ffi::c_int;

    const M_TOP_PAD: c_int = -2;
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    mallopt(M_TOP_PAD, 16 << 20);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn grow_in_large_steps() {}
