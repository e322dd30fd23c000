//! The `ort` crate's own sessions.

use std::{
    any::Any,
    ffi::{CStr, CString, OsStr},
    panic::{self, AssertUnwindSafe},
    path::Path,
    ptr,
    sync::{Mutex, Once, PoisonError},
};

use ort::{
    AsPointer,
    environment::Environment,
    session::{Session, builder::SessionBuilder},
    sys::{OrtApiBase, OrtErrorCode, OrtSession, OrtSessionOptions, OrtStatusPtr},
};

use crate::{
    Error, ErrorCode, Report, Result, Settings,
    ffi::{self, Failure, Handle, Json, Text},
};

type Runtime = *const OrtApiBase;
type Options = *mut OrtSessionOptions;

#[repr(C)]
struct Maker {
    context: Handle,
    make_options: unsafe extern "C" fn(Handle) -> Options,
    release_options: unsafe extern "C" fn(Handle, Options),
    create: unsafe extern "C" fn(
        Handle,
        Options,
        Text,
        *const u8,
        usize,
        *mut *mut OrtSession,
    ) -> OrtStatusPtr,
    release_session: unsafe extern "C" fn(Handle, *mut OrtSession),
}

unsafe extern "C" {
    fn whereon_open_own_session(
        runtime: Runtime,
        path: Text,
        maker: &Maker,
        settings: Text,
        session: &mut *mut OrtSession,
        json: Json,
    ) -> Failure;
    fn whereon_open_own_session_bytes(
        runtime: Runtime,
        bytes: *const u8,
        size: usize,
        maker: &Maker,
        settings: Text,
        session: &mut *mut OrtSession,
        json: Json,
    ) -> Failure;
    fn whereon_register_providers(
        runtime: Runtime,
        options: Options,
        settings: Text,
        json: Json,
    ) -> Failure;
    fn whereon_link_runtime(runtime: Runtime) -> Failure;
    fn whereon_runtime_holding(address: *const ort::sys::OrtApi, runtime: *mut Runtime) -> Failure;
}

/// Whether any crate has turned on `ort`'s `load-dynamic`. Only then does `ort` have this type, which
/// hides the empty one.
#[allow(dead_code, unused_imports)]
const LOADS_DYNAMICALLY: bool = {
    struct LoadDynamicError;
    {
        use ort::*;
        size_of::<LoadDynamicError>() != 0
    }
};

fn runtime() -> Result<Runtime> {
    // SAFETY: `ort::api` lies in the runtime's library, which stays loaded. The condition is a
    // constant, so nothing refers to `OrtGetApiBase` where it is not linked.
    unsafe {
        let runtime = if LOADS_DYNAMICALLY {
            ffi::handle(|made| whereon_runtime_holding(ort::api(), made.cast()))?.cast()
        } else {
            ort::sys::OrtGetApiBase()
        };
        whereon_link_runtime(runtime).check()?;
        Ok(runtime)
    }
}

pub(crate) fn use_the_linked_runtime() {
    if !LOADS_DYNAMICALLY {
        drop(runtime());
    }
}

/// whereon keeps the runtime's environment for good, which goes on calling the logger that `ort`'s
/// owns. So `ort`'s must stay too, and a builder is the only way to hold it.
fn ready(builder: SessionBuilder) -> ort::Result<SessionBuilder> {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| std::mem::forget(builder.clone()));
    Ok(builder.with_no_environment_execution_providers()?)
}

/// A function that makes a fresh [`SessionBuilder`]. It either takes nothing, or the environment, as
/// [`Session::builder`] does. For the latter, whereon creates the process's one environment.
pub trait MakeBuilder<Arguments> {
    /// Calls it.
    fn make(&mut self) -> ort::Result<SessionBuilder>;
}

impl<F: FnMut() -> ort::Result<SessionBuilder>> MakeBuilder<()> for F {
    fn make(&mut self) -> ort::Result<SessionBuilder> {
        self()
    }
}

impl<F: FnMut(&Environment) -> ort::Result<SessionBuilder>> MakeBuilder<(Environment,)> for F {
    fn make(&mut self) -> ort::Result<SessionBuilder> {
        static ENVIRONMENT: Mutex<Option<Environment>> = Mutex::new(None);
        let mut kept = ENVIRONMENT.lock().unwrap_or_else(PoisonError::into_inner);
        let environment = match kept.as_ref() {
            Some(environment) => environment,
            None => kept.insert(ort::init().with_telemetry(false).build().map_err(|error| {
                ort::Error::new(format!(
                    "{error}; if the program has one, pass `|| Session::builder(&environment)`"
                ))
            })?),
        }
        .clone();
        drop(kept);
        self(&environment)
    }
}

/// What the callbacks of one `commit` have made, and whereon has not released.
struct Making<'a> {
    make: &'a mut dyn FnMut() -> ort::Result<SessionBuilder>,
    builders: Vec<SessionBuilder>,
    sessions: Vec<Session>,
    failure: Option<ort::Error>,
    panic: Option<Box<dyn Any + Send>>,
}

/// Lets no panic into C++; `commit` resumes it.
unsafe fn call_back<T>(
    context: Handle,
    work: impl FnOnce(&mut Making) -> ort::Result<T>,
) -> ort::Result<T> {
    // SAFETY: `commit` gave this pointer, and waits for whereon, which makes one call at a time.
    let making = unsafe { &mut *context.cast::<Making>() };
    panic::catch_unwind(AssertUnwindSafe(|| work(making))).unwrap_or_else(|payload| {
        making.panic = Some(payload);
        Err(ort::Error::new("the program panicked"))
    })
}

unsafe extern "C" fn make_options(context: Handle) -> Options {
    let work = |making: &mut Making| match (making.make)().and_then(ready) {
        Ok(mut builder) => {
            let options = builder.ptr_mut();
            making.builders.push(builder);
            Ok(options)
        }
        Err(error) => {
            making.failure = Some(error);
            Ok(ptr::null_mut())
        }
    };
    // SAFETY: whereon passes the context on.
    unsafe { call_back(context, work) }.unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn release_options(context: Handle, options: Options) {
    // SAFETY: whereon passes the context on.
    drop(unsafe {
        call_back(context, |making| {
            Ok(making.builders.extract_if(.., |each| each.ptr() == options).count())
        })
    });
}

unsafe extern "C" fn release_session(context: Handle, session: *mut OrtSession) {
    // SAFETY: whereon passes the context on.
    drop(unsafe {
        call_back(context, |making| {
            Ok(making.sessions.extract_if(.., |each| each.ptr() == session).count())
        })
    });
}

unsafe extern "C" fn create(
    context: Handle,
    options: Options,
    path: Text,
    bytes: *const u8,
    size: usize,
    made: *mut *mut OrtSession,
) -> OrtStatusPtr {
    // SAFETY: whereon passes the context on, with a path or else bytes, and a place for the session.
    // The path is UTF-8 on Windows.
    unsafe {
        let result = call_back(context, |making| {
            let builder = making.builders.iter_mut().find(|each| each.ptr() == options);
            let builder =
                builder.ok_or_else(|| ort::Error::new("the options are not a builder's"))?;
            let mut session = match path.is_null() {
                true => builder.commit_from_memory(ffi::slice(bytes, size))?,
                false => builder.commit_from_file(OsStr::from_encoded_bytes_unchecked(
                    CStr::from_ptr(path).to_bytes(),
                ))?,
            };
            *made = session.ptr_mut();
            making.sessions.push(session);
            Ok(())
        });
        let Err(error) = result else { return OrtStatusPtr(ptr::null_mut()) };
        let words = CString::new(error.message()).unwrap_or_default();
        (ort::api().CreateStatus)(OrtErrorCode::ORT_FAIL, words.as_ptr())
    }
}

fn no_builder(error: ort::Error) -> Error {
    Error::new(ErrorCode::Config, "cannot make a session builder").because(error)
}

impl Settings {
    /// Loads a model on the best provider that works, and returns `ort`'s own session with the report.
    ///
    /// `builder` may be called several times. It must add no providers.
    pub fn commit<A>(
        &self,
        model: impl AsRef<Path>,
        builder: impl MakeBuilder<A>,
    ) -> Result<(Session, Report)> {
        let model = ffi::path(model.as_ref())?;
        // SAFETY: `commit_by` passes what the function takes, and the path outlives the call.
        self.commit_by(builder, |runtime, maker, settings, session, json| unsafe {
            whereon_open_own_session(runtime, model.as_ptr(), maker, settings, session, json)
        })
    }

    /// The same for a model in memory.
    pub fn commit_bytes<A>(
        &self,
        model: &[u8],
        builder: impl MakeBuilder<A>,
    ) -> Result<(Session, Report)> {
        // SAFETY: as in `commit`.
        self.commit_by(builder, |runtime, maker, settings, session, json| unsafe {
            whereon_open_own_session_bytes(
                runtime,
                model.as_ptr(),
                model.len(),
                maker,
                settings,
                session,
                json,
            )
        })
    }

    fn commit_by<A>(
        &self,
        mut builder: impl MakeBuilder<A>,
        open: impl FnOnce(Runtime, &Maker, Text, &mut *mut OrtSession, Json) -> Failure,
    ) -> Result<(Session, Report)> {
        let (settings, runtime) = (self.for_call()?, runtime()?);
        let make = &mut || builder.make();
        let mut making =
            Making { make, builders: vec![], sessions: vec![], failure: None, panic: None };
        let maker = Maker {
            context: ptr::from_mut(&mut making).cast(),
            make_options,
            release_options,
            create,
            release_session,
        };
        let mut chosen = ptr::null_mut();
        let report = ffi::json(|json| open(runtime, &maker, settings.as_ptr(), &mut chosen, json));
        if let Some(payload) = making.panic {
            panic::resume_unwind(payload);
        }
        let report = report.map_err(|error| making.failure.map_or(error, no_builder))?;
        let session = making.sessions.into_iter().find(|each| each.ptr() == chosen);
        Ok((session.expect("whereon returns a session that `create` made"), report))
    }

    /// Puts the settings and the providers that work on a builder. whereon never sees the model, so
    /// the report has no placement, and nothing falls back if the load fails.
    pub fn apply(&self, builder: SessionBuilder) -> Result<(SessionBuilder, Report)> {
        let (settings, runtime) = (self.for_call()?, runtime()?);
        let mut builder = ready(builder).map_err(no_builder)?;
        // Only a commit puts the environment's pool on the options, and one that fails does too.
        drop(builder.commit_from_memory(&[0xff]));
        // SAFETY: the options are of this runtime, and they and the text outlive the call.
        let report = ffi::json(|json| unsafe {
            whereon_register_providers(runtime, builder.ptr_mut(), settings.as_ptr(), json)
        })?;
        Ok((builder, report))
    }
}
