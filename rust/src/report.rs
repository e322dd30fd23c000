//! whereon's answers. They have the fields of its JSON, which the manual describes, and `None` is
//! what whereon cannot determine. Each keeps any further fields in `other`.
#![allow(missing_docs)]

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$meta])* pub $field: $type,)*
            #[serde(flatten)]
            pub other: Map<String, Value>,
        }
    )*};
}

type Entries = BTreeMap<String, String>;
type Counts = BTreeMap<String, u64>;

records! {
    /// What happened, never what was asked for or assumed.
    Report {
        os: String,
        arch: String,
        backend: String,
        accelerator_requested: String,
        accelerator_registered: Option<String>,
        active: Vec<String>,
        providers: Vec<ProviderReport>,
        ort: Option<Runtime>,
        settings: RuntimeSettings,
        diagnostics: Vec<Diagnostic>,
        model: Option<ModelFile>,
        precision: Option<String>,
        numerics: Option<Numerics>,
        /// The nodes that each provider took.
        placement: Option<BTreeMap<String, Nodes>>,
        fingerprint: Option<String>,
        influences: Option<Entries>,
        cache: Option<CacheReport>,
        profile: Option<Profile>,
        tuned: Option<Tuned>,
        expected_outputs: Option<ExpectedOutputs>,
    }

    /// A provider that was tried.
    ProviderReport {
        name: String,
        status: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        options: Option<Entries>,
        #[serde(skip_serializing_if = "Option::is_none")]
        device: Option<Device>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        causes: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        hints: Option<Vec<String>>,
    }

    Device {
        name: Option<String>,
        kind: Option<DeviceKind>,
        software: Option<bool>,
        driver: Option<String>,
        tf32: Option<bool>,
        libraries: Vec<String>,
    }

    Runtime {
        provisioning: String,
        library: PathBuf,
        version_string: String,
        offers: Vec<String>,
    }

    /// In a report, what the runtime took. In a plan, what it would be given.
    RuntimeSettings {
        policy: String,
        opt_level: Option<crate::OptLevel>,
        intra_threads: Option<u32>,
        inter_threads: Option<u32>,
        shared_threads: Option<bool>,
        parallel: Option<bool>,
        memory_pattern: Option<bool>,
        threads_decided_by: Option<String>,
        cpu_arena: Option<bool>,
        spin: Option<bool>,
        idle_between_runs: Option<bool>,
        shrink_arena: Option<bool>,
        session_options: Option<Entries>,
        precision: Option<String>,
    }

    Diagnostic {
        level: Level,
        code: String,
        message: String,
    }

    ModelFile {
        path: Option<PathBuf>,
        digest: String,
        size_bytes: u64,
    }

    Numerics {
        weights: Counts,
        quantization: Option<String>,
        batch_dependent: bool,
        compute: Option<String>,
        variant: Option<String>,
    }

    Nodes {
        nodes: u64,
        ops: Option<Counts>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pieces: Option<u64>,
    }

    CacheReport {
        status: String,
        kind: Option<String>,
        entry: Option<PathBuf>,
    }

    Profile {
        aim: String,
        file: PathBuf,
        settings: Entries,
    }

    Tuned {
        form: String,
        accept: Vec<String>,
        cases: u64,
    }

    ExpectedOutputs {
        cases_run: u64,
        absolute_error: Option<f64>,
        relative_error: Option<f64>,
        cosine: Option<f64>,
    }

    /// What would be tried.
    Plan {
        backend: String,
        accelerator_requested: String,
        chain: Vec<Step>,
        cpu_allowed: bool,
        settings: RuntimeSettings,
        candidates: Vec<Candidate>,
        diagnostics: Vec<Diagnostic>,
    }

    Step {
        name: String,
        #[serde(default)]
        options: Entries,
    }

    Candidate {
        backend: String,
        providers: Vec<Step>,
        settings: RuntimeSettings,
    }

    /// What the doctor has found.
    Findings {
        backend: String,
        ort: Option<Runtime>,
        accelerators: Vec<Finding>,
        other_backends: Vec<Finding>,
        checks: Vec<Check>,
        diagnostics: Vec<Diagnostic>,
        request_works: bool,
    }

    Finding {
        name: String,
        works: bool,
        reason: Option<String>,
        detail: Option<String>,
        hint: Option<String>,
        device: Device,
    }

    Check {
        provider: String,
        check: String,
        passed: bool,
        detail: String,
    }

    /// What a model's file says about itself.
    ModelInfo {
        path: Option<PathBuf>,
        size_bytes: u64,
        opsets: BTreeMap<String, i64>,
        metadata: Entries,
        inputs: Vec<ValueInfo>,
        outputs: Vec<ValueInfo>,
        ops: Counts,
        precision: Option<String>,
        numerics: Numerics,
    }

    ValueInfo {
        name: String,
        dtype: String,
        shape: Option<Vec<Dimension>>,
        optional: bool,
    }

    /// What a session has done.
    Stats {
        runs: u64,
        errors: Counts,
        moves: u64,
        in_flight: u64,
        latency: Latency,
        tokens: Option<Tokens>,
        portions: u64,
        merged: u64,
    }

    /// The positions of the runs' masks.
    Tokens {
        real: u64,
        padding: u64,
    }

    Latency {
        bounds: Vec<f64>,
        counts: Vec<u64>,
        seconds: f64,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Active,
    Unavailable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Cpu,
    Gpu,
    Npu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Dimension {
    Fixed(i64),
    /// With the model's name for it, if it has one.
    Free(Option<String>),
}
