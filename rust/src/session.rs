use std::{ffi::CString, path::Path, ptr, sync::Arc, time::Duration};

use crate::{
    Buffer, Input, Location, Outputs, Report, Result, Settings,
    ffi::{self, Shared},
    report::{ModelInfo, Stats},
};

/// Ends the runs that it was given to, once their current node finishes. Clones share their state.
#[derive(Clone, Debug)]
pub struct Cancellation(Arc<Shared>);

impl Cancellation {
    /// One that is not cancelled yet.
    pub fn new() -> Result<Self> {
        // SAFETY: it only writes the handle.
        let new = |made| unsafe { ffi::whereon_cancellation_new(made) };
        Ok(Self(Arc::new(Shared::new(new, ffi::whereon_cancellation_free)?)))
    }

    /// It stays cancelled.
    pub fn cancel(&self) {
        // SAFETY: the handle is alive.
        unsafe { ffi::whereon_cancellation_cancel(self.0.0) }
    }
}

/// What a run is asked, besides its inputs.
#[derive(Clone, Debug, Default)]
pub struct RunOptions<'a> {
    /// The outputs to return, in this order; all of them if empty.
    pub outputs: &'a [&'a str],
    /// The outputs to leave in the accelerator's memory, if it has any, as inputs of a later run.
    pub keep_on_device: &'a [&'a str],
    /// The run ends with an error once it has taken this long.
    pub time_limit: Option<Duration>,
    /// Or once this is cancelled.
    pub cancellation: Option<&'a Cancellation>,
}

/// Tensors as C takes them, with all that those point to.
struct Named<'a> {
    views: Vec<ffi::Tensor>,
    locations: Vec<Location>,
    _owners: Vec<(CString, Input<'a>)>,
}

impl<'a> Named<'a> {
    fn new(items: impl Iterator<Item = (impl AsRef<str>, Input<'a>)>) -> Result<Self> {
        let owners = items
            .map(|(name, item)| Ok((ffi::text(name.as_ref())?, item)))
            .collect::<Result<Vec<_>>>()?;
        let (views, locations) = owners
            .iter()
            .map(|(name, item)| (ffi::Tensor { name: name.as_ptr(), ..item.tensor }, item.location))
            .unzip();
        Ok(Self { views, locations, _owners: owners })
    }
}

fn with_run<'a, T>(
    inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input<'a>>)>,
    options: &RunOptions,
    call: impl FnOnce(&ffi::Run) -> Result<T>,
) -> Result<T> {
    let inputs = Named::new(inputs.into_iter().map(|(name, input)| (name, input.into())))?;
    let names = options.outputs.iter().chain(options.keep_on_device);
    let names = names.map(|name| ffi::text(*name)).collect::<Result<Vec<_>>>()?;
    let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let (wanted, kept) = pointers.split_at(options.outputs.len());
    call(&ffi::Run {
        inputs: inputs.views.as_ptr(),
        input_locations: inputs.locations.as_ptr(),
        input_count: inputs.views.len(),
        names: wanted.as_ptr(),
        name_count: wanted.len(),
        keep_on_device: kept.as_ptr(),
        keep_count: kept.len(),
        // In C, zero means no limit.
        seconds: options
            .time_limit
            .map_or(0.0, |limit| limit.max(Duration::from_nanos(1)).as_secs_f64()),
        cancellation: options.cancellation.map_or(ptr::null_mut(), |cancellation| cancellation.0.0),
    })
}

/// whereon's own session, for a program without `ort`. It runs on any backend, and moves to the next
/// provider if a run fails. Clones share the model, and any number of threads may run it at once.
#[derive(Clone, Debug)]
pub struct Session(Arc<Shared>);

impl Session {
    /// `model` is a file, or a folder in the Hugging Face layout.
    pub fn open(model: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        let (model, settings) = (ffi::path(model.as_ref())?, settings.for_call()?);
        // SAFETY: the texts outlive the call.
        Self::made(|made| unsafe {
            ffi::whereon_session_open(model.as_ptr(), settings.as_ptr(), made)
        })
    }

    /// The same for a model in memory.
    pub fn from_bytes(model: &[u8], settings: &Settings) -> Result<Self> {
        let settings = settings.for_call()?;
        // SAFETY: whereon needs the bytes only during the call.
        Self::made(|made| unsafe {
            ffi::whereon_session_open_bytes(model.as_ptr(), model.len(), settings.as_ptr(), made)
        })
    }

    fn made(open: impl FnOnce(*mut ffi::Handle) -> ffi::Failure) -> Result<Self> {
        Ok(Self(Arc::new(Shared::new(open, ffi::whereon_session_free)?)))
    }

    /// Runs the model on inputs by name. To mix types, make each an [`Input`] with `into()`.
    pub fn run<'a>(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input<'a>>)>,
    ) -> Result<Outputs> {
        self.run_with(inputs, &RunOptions::default())
    }

    /// The same with options.
    pub fn run_with<'a>(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input<'a>>)>,
        options: &RunOptions,
    ) -> Result<Outputs> {
        with_run(inputs, options, |run| {
            // SAFETY: all that `run` points to outlives the call, and no output points into an input.
            let call = |made| unsafe { ffi::whereon_session_run_with(self.0.0, run, made) };
            Shared::new(call, ffi::whereon_outputs_free).map(Outputs)
        })
    }

    /// Writes the outputs into the caller's memory. Only the limits of `options` apply.
    pub fn run_into<'a, 'b>(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input<'a>>)>,
        outputs: impl IntoIterator<Item = (impl AsRef<str>, Buffer<'b>)>,
        options: &RunOptions,
    ) -> Result<()> {
        let outputs = Named::new(outputs.into_iter().map(|(name, buffer)| (name, buffer.0)))?;
        let views = &outputs.views;
        with_run(inputs, options, |run| {
            // SAFETY: as in `run_with`, and each buffer is borrowed mutably.
            unsafe {
                ffi::whereon_session_run_into_with(
                    self.0.0,
                    run,
                    views.as_ptr(),
                    ptr::null(),
                    views.len(),
                )
            }
            .check()
        })
    }

    /// Where the model runs now.
    pub fn report(&self) -> Result<Report> {
        // SAFETY: the handle is alive.
        ffi::json(|json| unsafe { ffi::whereon_session_report(self.0.0, json) })
    }

    /// Its inputs, outputs and metadata.
    pub fn model(&self) -> Result<ModelInfo> {
        // SAFETY: the handle is alive.
        ffi::json(|json| unsafe { ffi::whereon_session_model(self.0.0, json) })
    }

    /// How many runs there have been, and how long they took.
    pub fn stats(&self) -> Result<Stats> {
        // SAFETY: the handle is alive.
        ffi::json(|json| unsafe { ffi::whereon_session_stats(self.0.0, json) })
    }
}
