//! The part of `whereon.h` that the crate calls, and the ways across it.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    path::Path,
    ptr,
};

use serde::de::DeserializeOwned;

use crate::{Error, ErrorCode, Location, Result};

pub type Handle = *mut c_void;
pub type Text = *const c_char;
pub type Json = *mut *mut c_char;

/// Null, or an error to pass to `check`.
#[must_use]
#[repr(transparent)]
pub struct Failure(Handle);

#[repr(C)]
pub struct TextElement {
    pub data: *const u8,
    pub size: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tensor {
    pub name: Text,
    pub dtype: i32,
    pub rank: usize,
    pub shape: *const i64,
    pub data: *mut c_void,
    pub size_bytes: usize,
}

#[repr(C)]
pub struct Run {
    pub inputs: *const Tensor,
    pub input_locations: *const Location,
    pub input_count: usize,
    pub names: *const Text,
    pub name_count: usize,
    pub keep_on_device: *const Text,
    pub keep_count: usize,
    pub seconds: f64,
    pub cancellation: Handle,
}

#[repr(C)]
pub struct Job {
    pub model: Text,
    pub settings: Text,
    pub options: Text,
    /// The cases and the callback for progress.
    pub rest: [usize; 6],
}

unsafe extern "C" {
    fn whereon_error_json(error: Handle) -> Text;
    fn whereon_error_is_cancelled(error: Handle) -> c_int;
    fn whereon_error_free(error: Handle);
    fn whereon_json_free(json: Handle);

    pub fn whereon_session_open(path: Text, settings: Text, session: *mut Handle) -> Failure;
    pub fn whereon_session_open_bytes(
        bytes: *const u8,
        size: usize,
        settings: Text,
        session: *mut Handle,
    ) -> Failure;
    pub fn whereon_session_free(session: Handle);
    pub fn whereon_session_run_with(
        session: Handle,
        run: *const Run,
        outputs: *mut Handle,
    ) -> Failure;
    pub fn whereon_session_run_into_with(
        session: Handle,
        run: *const Run,
        outputs: *const Tensor,
        locations: *const Location,
        count: usize,
    ) -> Failure;
    pub fn whereon_session_report(session: Handle, json: Json) -> Failure;
    pub fn whereon_session_model(session: Handle, json: Json) -> Failure;
    pub fn whereon_session_stats(session: Handle, json: Json) -> Failure;
    pub fn whereon_cancellation_new(cancellation: *mut Handle) -> Failure;
    pub fn whereon_cancellation_cancel(cancellation: Handle);
    pub fn whereon_cancellation_free(cancellation: Handle);
    pub fn whereon_outputs_count(outputs: Handle) -> usize;
    pub fn whereon_outputs_at(outputs: Handle, index: usize) -> *const Tensor;
    pub fn whereon_outputs_location(outputs: Handle, index: usize) -> Location;
    pub fn whereon_outputs_free(outputs: Handle);

    pub fn whereon_info(settings: Text, json: Json) -> Failure;
    pub fn whereon_plan(settings: Text, host: Text, json: Json) -> Failure;
    pub fn whereon_plan_for(model: Text, settings: Text, host: Text, json: Json) -> Failure;
    pub fn whereon_inspect(model: Text, json: Json) -> Failure;
    pub fn whereon_doctor(job: *const Job, json: Json) -> Failure;
    pub safe fn whereon_serve_tools() -> Failure;
    pub fn whereon_set_log_sink(
        sink: unsafe extern "C" fn(Handle, c_int, Text),
        context: Handle,
    ) -> Failure;
}

impl Failure {
    pub fn check(self) -> Result<()> {
        if self.0.is_null() {
            return Ok(());
        }
        // SAFETY: whereon made this error, which is used only here. Its text lives until it is freed.
        unsafe {
            let json = CStr::from_ptr(whereon_error_json(self.0)).to_bytes();
            let error = Error::from_json(json, whereon_error_is_cancelled(self.0) != 0);
            whereon_error_free(self.0);
            Err(error)
        }
    }
}

/// A handle whose functions may all be called from many threads at once.
#[derive(Debug)]
pub struct Shared(pub Handle, unsafe extern "C" fn(Handle));

// SAFETY: whereon.h promises this of sessions and cancellations, and outputs and texts never change.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl Shared {
    /// From a function that writes a new handle if it succeeds.
    pub fn new(
        call: impl FnOnce(*mut Handle) -> Failure,
        free: unsafe extern "C" fn(Handle),
    ) -> Result<Self> {
        let mut made = ptr::null_mut();
        call(&mut made).check()?;
        Ok(Self(made, free))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: this is the handle's own function to free it, and its last use.
        unsafe { self.1(self.0) }
    }
}

/// For a function that writes JSON if it succeeds.
pub fn json<T: DeserializeOwned>(call: impl FnOnce(Json) -> Failure) -> Result<T> {
    let text = Shared::new(|made| call(made.cast()), whereon_json_free)?;
    // SAFETY: the call has succeeded, so this is whereon's text. Nothing borrows from it afterwards.
    let parsed = serde_json::from_slice(unsafe { CStr::from_ptr(text.0.cast()) }.to_bytes());
    parsed.map_err(|error| {
        Error::new(ErrorCode::Output, "the crate cannot read whereon's answer").because(error)
    })
}

pub fn text(bytes: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(bytes).map_err(|error| {
        Error::new(ErrorCode::Config, "a name or path has a NUL in it").because(error)
    })
}

pub fn path(path: &Path) -> Result<CString> {
    text(path.as_os_str().as_encoded_bytes())
}

/// As `slice::from_raw_parts`, but an empty one may have any pointer.
pub unsafe fn slice<'a, T>(data: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, count) } }
}
