//! One of `ort`'s sessions, with settings of its own.

use std::{
    path::Path,
    sync::{Mutex, PoisonError},
};

use ort::{
    environment::{Environment, EnvironmentBuilder},
    session::{Session, builder::SessionBuilder},
};

use crate::{Error, ErrorCode, Report, Result, Settings, ffi::Failure, table};

unsafe extern "C" {
    safe fn whereon_ort_last_error() -> Failure;
}

/// A function that makes a fresh [`SessionBuilder`]. It either takes nothing, or the environment, as
/// [`Session::builder`] does from `ort` rc.14. For the latter, whereon creates the process's one
/// environment.
pub trait MakeBuilder<Arguments> {
    /// Calls it.
    fn make(&mut self) -> ort::Result<SessionBuilder>;
}

impl<F: FnMut() -> ort::Result<SessionBuilder>> MakeBuilder<()> for F {
    fn make(&mut self) -> ort::Result<SessionBuilder> {
        self()
    }
}

/// From rc.14, `ort` has a method of this name, which hides this one.
#[allow(dead_code)]
trait BeforeEnvironments: Sized {
    fn build(self) -> ort::Result<Environment> {
        Err(ort::Error::new("before ort rc.14, a builder takes no environment"))
    }
}

impl BeforeEnvironments for EnvironmentBuilder {}

fn environment() -> ort::Result<&'static Environment> {
    static KEPT: Mutex<Option<&Environment>> = Mutex::new(None);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(environment) = *kept {
        return Ok(environment);
    }
    let made = ort::init().with_telemetry(false).build().map_err(|error| {
        let way_out = "if the program has one, pass `|| Session::builder(&environment)`";
        ort::Error::new(format!("{error}; {way_out}"))
    })?;
    Ok(kept.insert(Box::leak(Box::new(made))))
}

impl<F: FnMut(&Environment) -> ort::Result<SessionBuilder>> MakeBuilder<(Environment,)> for F {
    fn make(&mut self) -> ort::Result<SessionBuilder> {
        self(environment()?)
    }
}

fn no_builder(error: ort::Error) -> Error {
    Error::new(ErrorCode::Config, "cannot make a session builder").because(error)
}

#[allow(unused_mut, reason = "before rc.12, `ort` takes a builder by value to commit it")]
impl Settings {
    /// Loads a model on the best provider that works, and returns `ort`'s own session with the report.
    /// These settings override the installed ones, and `fallback` defaults to strict.
    ///
    /// If the program uses `ort` before this, it must call [`install`](Self::install) first.
    pub fn commit<A>(
        &self,
        model: impl AsRef<Path>,
        builder: impl MakeBuilder<A>,
    ) -> Result<(Session, Report)> {
        let model = model.as_ref();
        if !model.exists() {
            crate::inspect(model)?; // says more than `ort` would
        }
        self.commit_by(builder, |mut builder| builder.commit_from_file(model))
    }

    /// The same for a model in memory.
    pub fn commit_bytes<A>(
        &self,
        model: &[u8],
        builder: impl MakeBuilder<A>,
    ) -> Result<(Session, Report)> {
        self.commit_by(builder, |mut builder| builder.commit_from_memory(model))
    }

    /// Puts these settings on a builder, for a library that loads the model itself. The report is
    /// that of [`info`](Self::info), and [`sessions`](crate::sessions) has the session's.
    ///
    /// The program must have called [`install`](Self::install) before it made the builder.
    pub fn apply(&self, builder: SessionBuilder) -> Result<(SessionBuilder, Report)> {
        table::ensure(self)?;
        Ok((self.put_on(builder)?, self.info()?))
    }

    fn commit_by<A>(
        &self,
        mut builder: impl MakeBuilder<A>,
        load: impl FnOnce(SessionBuilder) -> ort::Result<Session>,
    ) -> Result<(Session, Report)> {
        table::ensure(self)?;
        let builder = self.put_on(builder.make().map_err(no_builder)?)?;
        drop(whereon_ort_last_error().check()); // of an earlier session
        let session = load(builder).map_err(|error| match whereon_ort_last_error().check() {
            Err(own) => own,
            Ok(()) => Error::new(ErrorCode::Model, "ort cannot load the model").because(error),
        })?;
        let report = table::report_of(&session)?.ok_or_else(|| {
            Error::new(ErrorCode::Config, "whereon cannot serve a session with these options")
                .hint("to see why, set fallback to strict")
        })?;
        Ok((session, report))
    }

    fn put_on(&self, builder: SessionBuilder) -> Result<SessionBuilder> {
        // Left unset, it would be taken from the installed settings.
        let own = self.clone().ignore_environment(self.ignore_environment.unwrap_or(false));
        let json = own.for_call()?;
        let put = || {
            let builder = builder.with_no_environment_execution_providers()?;
            #[allow(clippy::needless_question_mark)] // the error's type differs by version
            Ok(builder.with_config_entry("whereon.settings", json.to_string_lossy())?)
        };
        put().map_err(no_builder)
    }
}
