//! What is set up once for the whole process.

use std::{
    ffi::{CStr, c_int},
    ptr,
    sync::Once,
};

use crate::ffi;

unsafe extern "C" fn log(_: ffi::Handle, level: c_int, message: ffi::Text) {
    // SAFETY: whereon passes a text that lives until this returns.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    // A failing subscriber must not fail the work that it logs.
    drop(std::panic::catch_unwind(|| match level {
        0 => tracing::debug!(target: "whereon", "{message}"),
        1 => tracing::info!(target: "whereon", "{message}"),
        2 => tracing::warn!(target: "whereon", "{message}"),
        _ => tracing::error!(target: "whereon", "{message}"),
    }));
}

pub(crate) fn start() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: `log` takes no context, and may be called from any thread.
        drop(unsafe { ffi::whereon_set_log_sink(log, ptr::null_mut()) }.check());
        #[cfg(feature = "ort")]
        crate::runtime::use_the_linked_one();
    });
}

/// Call this first in `main`, if the program uses [`Settings::doctor`](crate::Settings::doctor).
///
/// The doctor tries each accelerator in a child process, which is this program again. In such a
/// child, this function does the work and never returns.
pub fn serve_tools() {
    start();
    if let Err(error) = ffi::whereon_serve_tools().check() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
