//! Puts whereon's table of ONNX Runtime's functions under `ort`, and asks about its sessions.

use std::sync::{Mutex, PoisonError};

use ort::{
    AsPointer,
    session::Session,
    sys::{ORT_API_VERSION, OrtApi, OrtApiBase, OrtSession},
};

use crate::{
    Error, ErrorCode, Fallback, Report, Result, Settings,
    ffi::{self, Failure, Json, Text},
    report::Stats,
    runtime::Runtime,
};

unsafe extern "C" {
    fn whereon_ort_api_base(runtime: *const OrtApiBase, settings: Text) -> *const OrtApiBase;
    fn whereon_ort_session_report(session: *const OrtSession, json: Json) -> Failure;
    fn whereon_ort_session_stats(session: *const OrtSession, json: Json) -> Failure;
    fn whereon_ort_session_reports(json: Json) -> Failure;
}

/// The runtime under the table, once `ort` has the table.
static INSTALLED: Mutex<Option<&OrtApiBase>> = Mutex::new(None);

/// Also makes these the settings of the table's later sessions.
fn table_over(runtime: &OrtApiBase, settings: &Settings) -> Result<OrtApi> {
    let settings = settings.for_call()?;
    // SAFETY: the runtime's table is static, and the text outlives the call. The answer is static
    // too, and is a struct of functions that has at least the version that was asked for.
    let table = unsafe {
        let base = whereon_ort_api_base(runtime, settings.as_ptr()).as_ref();
        base.and_then(|base| (base.GetApi)(ORT_API_VERSION).as_ref()).map(|api| std::ptr::read(api))
    };
    table.ok_or_else(|| {
        Error::new(ErrorCode::Unavailable, "ort's ONNX Runtime is too old for whereon")
            .hint("upgrade it")
    })
}

fn give_to_ort(runtime: Runtime, settings: &Settings) -> Result<&'static OrtApiBase> {
    if !ort::set_api(table_over(runtime.base, settings)?) {
        return Err(Error::new(ErrorCode::Config, "ort was used before whereon was installed")
            .hint("call whereon::Settings::new().install()? before ort::init() or any library that uses ort"));
    }
    runtime.share()?;
    Ok(runtime.base)
}

/// Installs the table with no settings, unless it is there. Of `settings`, only what a process
/// has one of counts: the runtime, and its pool of threads.
pub(crate) fn ensure(settings: &Settings) -> Result<()> {
    let mut installed = INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
    if installed.is_none() {
        *installed = Some(give_to_ort(Runtime::find(settings)?, &Settings::new())?);
        if settings.plan().is_ok_and(|plan| plan.settings.shared_threads == Some(true)) {
            drop(settings.info()); // starts the runtime with the pool, before `ort` would without
        }
    }
    Ok(())
}

impl Settings {
    /// From now on, every `ort` session of the process goes through whereon, whichever library opens
    /// it. These settings override that library's options, and `fallback` defaults to lenient.
    ///
    /// The first call must come before any other use of `ort`, or else it fails. Another call
    /// replaces the settings for later sessions.
    ///
    /// ```
    /// let _environment = ort::init().build()?;
    /// let error = whereon::Settings::new().install().unwrap_err();
    /// assert_eq!(error.message, "ort was used before whereon was installed");
    /// # Ok::<(), ort::Error>(())
    /// ```
    pub fn install(&self) -> Result<()> {
        // Bad settings would otherwise show only inside some library, at its first session.
        self.clone().fallback(self.fallback.unwrap_or(Fallback::Lenient)).plan()?;
        let mut installed = INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
        match *installed {
            Some(runtime) => _ = table_over(runtime, self)?,
            None => *installed = Some(give_to_ort(Runtime::find(self)?, self)?),
        }
        Ok(())
    }
}

/// The reports of `ort`'s live sessions, oldest first. See [`Settings::install`].
pub fn sessions() -> Result<Vec<Report>> {
    // SAFETY: it only writes the text.
    ffi::json(|json| unsafe { whereon_ort_session_reports(json) })
}

/// Where one of `ort`'s sessions runs now; `None` if whereon has had to leave it to the runtime.
pub fn report_of(session: &Session) -> Result<Option<Report>> {
    // SAFETY: the session is alive.
    ffi::json(|json| unsafe { whereon_ort_session_report(session.ptr(), json) })
}

/// How many runs it has had, and how long they took.
pub fn stats_of(session: &Session) -> Result<Stats> {
    // SAFETY: the session is alive.
    ffi::json(|json| unsafe { whereon_ort_session_stats(session.ptr(), json) })
}
