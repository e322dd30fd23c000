//! The questions that open no session.

use std::{
    path::{Path, PathBuf},
    ptr,
    time::Duration,
};

use crate::{
    Report, Result, Settings, ffi,
    report::{Findings, ModelInfo, Plan},
};

/// How the doctor examines the machine.
#[derive(Clone, Debug, Default)]
pub struct DoctorOptions {
    /// Runs this model on random inputs, in place of the built-in one.
    pub model: Option<PathBuf>,
    /// Checks several kinds of model, the cache and device tensors too.
    pub full: bool,
    /// For each trial.
    pub time_limit: Option<Duration>,
    /// The `whereon` command, for a program that does not call [`serve_tools`](crate::serve_tools).
    pub command: Option<PathBuf>,
}

/// Reads the header of a model's file or folder, without its weights and without a runtime.
pub fn inspect(model: impl AsRef<Path>) -> Result<ModelInfo> {
    let model = ffi::path(model.as_ref())?;
    // SAFETY: the text outlives the call.
    ffi::json(|json| unsafe { ffi::whereon_inspect(model.as_ptr(), json) })
}

impl Settings {
    /// The report without a model: which providers register, and why the others do not.
    pub fn info(&self) -> Result<Report> {
        let settings = self.for_call()?;
        // SAFETY: the text outlives the call.
        ffi::json(|json| unsafe { ffi::whereon_info(settings.as_ptr(), json) })
    }

    /// What would be tried on this machine. Loads nothing.
    pub fn plan(&self) -> Result<Plan> {
        let settings = self.for_call()?;
        // SAFETY: the text outlives the call, and the host may be null.
        ffi::json(|json| unsafe { ffi::whereon_plan(settings.as_ptr(), ptr::null(), json) })
    }

    /// The same for one model, with its variants and its tuning profile.
    pub fn plan_for(&self, model: impl AsRef<Path>) -> Result<Plan> {
        let (model, settings) = (ffi::path(model.as_ref())?, self.for_call()?);
        // SAFETY: the texts outlive the call, and the host may be null.
        ffi::json(|json| unsafe {
            ffi::whereon_plan_for(model.as_ptr(), settings.as_ptr(), ptr::null(), json)
        })
    }

    /// Runs a small model on each accelerator, in a child process. The program must have called
    /// [`serve_tools`](crate::serve_tools).
    pub fn doctor(&self) -> Result<Findings> {
        self.doctor_with(&DoctorOptions::default())
    }

    /// The same with options.
    pub fn doctor_with(&self, options: &DoctorOptions) -> Result<Findings> {
        let settings = self.for_call()?;
        let model = options.model.as_deref().map(ffi::path).transpose()?;
        let own = serde_json::json!({
            "full": options.full,
            "time_limit": options.time_limit.map(|limit| limit.as_secs_f64()),
            "command": options.command.as_deref().map(Path::to_string_lossy),
        });
        let own = ffi::text(own.to_string())?;
        let model = model.as_ref().map_or(ptr::null(), |model| model.as_ptr());
        let job =
            ffi::Job { model, settings: settings.as_ptr(), options: own.as_ptr(), rest: [0; 6] };
        // SAFETY: the texts outlive the call, and the job's other fields may be zero.
        ffi::json(|json| unsafe { ffi::whereon_doctor(&job, json) })
    }
}
