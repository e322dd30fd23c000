use std::{collections::BTreeMap, ffi::CString, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode, Result, ffi, process};

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident: $($value:ident)*;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum $name { $($value),* }
    )*};
}

choices! {
    /// The runtime that computes.
    Backend: Ort Tract Candle OpenVino;
    /// Whether an unusable accelerator is an error.
    Fallback: Strict Lenient;
    /// Which weights to load, or what to compute in.
    Precision: Auto Fp32 Fp16 Bf16 Tuned;
    /// Whether a batch runs whole, in portions, or in portions without its padding.
    Batching: Off Split Trim;
    /// How far the runtime optimises the graph.
    OptLevel: None Basic Extended Layout All;
    /// What a session does with the cache.
    Cache: Read Write Off;
}

/// The value of a provider's option.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum OptionValue {
    Bool(bool),
    Integer(i64),
    Number(f64),
    Text(String),
}

/// One link of a chain of providers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Provider {
    /// Such as `cuda` or `cuda:1`.
    Named(String),
    /// The same, with its options.
    #[allow(missing_docs)]
    WithOptions {
        name: String,
        #[serde(default)]
        options: BTreeMap<String, OptionValue>,
    },
}

/// How to tune the runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Policy {
    /// A built-in one, such as `throughput`.
    Named(String),
    /// A table with the keys of a custom policy.
    Custom(BTreeMap<String, OptionValue>),
}

macro_rules! conversions {
    ($($from:ty => $to:ident::$variant:ident),*) => {$(
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(
    bool => OptionValue::Bool, i32 => OptionValue::Integer, i64 => OptionValue::Integer, f64 => OptionValue::Number,
    &str => OptionValue::Text, String => OptionValue::Text,
    &str => Provider::Named, String => Provider::Named, &str => Policy::Named, String => Policy::Named
);

macro_rules! settings {
    (
        plain { $($(#[$plain_doc:meta])* $plain:ident: $plain_type:ty,)* }
        converted { $($(#[$doc:meta])* $name:ident: $type:ty,)* }
        lists { $($(#[$list_doc:meta])* $list:ident: $item:ty,)* }
        tables { $($(#[$table_doc:meta])* $table:ident: $entry:ty,)* }
    ) => {
        /// What the program asks for. Each field is one of whereon's settings, and most have a method
        /// of the same name.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[$plain_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $plain: Option<$plain_type>,)*
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$type>,)*
            $($(#[$list_doc])* #[serde(skip_serializing_if = "Vec::is_empty")] pub $list: Vec<$item>,)*
            $($(#[$table_doc])* #[serde(skip_serializing_if = "BTreeMap::is_empty")] pub $table: BTreeMap<String, $entry>,)*
        }

        impl Settings {
            /// Asks for nothing, and ignores the `WHEREON_*` variables.
            pub fn new() -> Self {
                Self { $($plain: None,)* $($name: None,)* $($list: Vec::new(),)* $($table: BTreeMap::new(),)* }
                    .ignore_environment(true)
            }
            $($(#[$plain_doc])* #[must_use] pub fn $plain(self, value: $plain_type) -> Self {
                Self { $plain: Some(value), ..self }
            })*
            $($(#[$doc])* #[must_use] pub fn $name(self, value: impl Into<$type>) -> Self {
                Self { $name: Some(value.into()), ..self }
            })*
            $($(#[$list_doc])* #[must_use] pub fn $list(self, items: impl IntoIterator<Item: Into<$item>>) -> Self {
                Self { $list: items.into_iter().map(Into::into).collect(), ..self }
            })*
        }
    };
}

settings! {
    plain {
        /// The version of the format, as a stored file has it.
        schema: u32,
        /// The runtime to use.
        backend: Backend,
        /// Whether an unusable accelerator is an error.
        fallback: Fallback,
        /// The precision to compute in.
        precision: Precision,
        /// Runs a batch in portions, and without its padding.
        batching: Batching,
        /// Runs the requests that wait for a session as one.
        merge_runs: bool,
        /// Graph optimisation.
        opt_level: OptLevel,
        /// Threads within an operator.
        intra_threads: u32,
        /// Threads across operators.
        inter_threads: u32,
        /// One pool of threads for all sessions.
        shared_threads: bool,
        /// Runs independent nodes side by side.
        parallel: bool,
        /// Plans a run's memory from the run before.
        memory_pattern: bool,
        /// How many processes share the CPUs.
        workers: u32,
        /// Keeps CPU memory in an arena.
        cpu_arena: bool,
        /// Lets waiting threads spin.
        spin: bool,
        /// The cache mode.
        cache: Cache,
        /// The cache's size limit.
        cache_limit_mb: u32,
        /// Hashes the model at every load, whatever its file times say.
        cache_rehash: bool,
        /// Reads no `WHEREON_*` variable.
        ignore_environment: bool,
    }
    converted {
        /// `auto`, `cpu`, `gpu`, `npu`, or an accelerator such as `cuda` or `cuda:1`.
        device: String,
        /// How to tune the runtime.
        policy: Policy,
        /// Refuses to run under any other fingerprint. Commas separate several.
        expect_fingerprint: String,
        /// Refuses to run if the outputs differ from those that `whereon verify` saved in this file.
        expect_outputs: PathBuf,
        /// The model with half-precision weights.
        fp16_model: PathBuf,
        /// What `whereon tune` has exported, for [`Precision::Tuned`].
        tuned_dir: PathBuf,
        /// A folder that receives the model and a sample of its inputs.
        record: PathBuf,
        /// The cache's folder.
        cache_dir: PathBuf,
        /// A TOML or JSON file of settings, which lose to these.
        config: PathBuf,
        /// The ONNX Runtime library to load.
        ort_library: PathBuf,
        /// The tract library to load.
        tract_library: PathBuf,
        /// The candle library to load.
        candle_library: PathBuf,
        /// The OpenVINO library to load.
        openvino_library: PathBuf,
    }
    lists {
        /// An ordered chain, such as `["tensorrt", "cuda", "cpu"]`.
        providers: Provider,
        /// The libraries of plugin providers.
        plugins: PathBuf,
        /// The libraries of custom operators.
        custom_ops: PathBuf,
    }
    tables {
        /// Each provider's options; see [`Settings::option`].
        options: BTreeMap<String, OptionValue>,
        /// Entries that go to ONNX Runtime unchanged; see [`Settings::session_option`].
        session_options: String,
        /// What applies to some models only; see [`Settings::for_model`].
        models: Settings,
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new()
    }
}

impl Settings {
    /// Falls back to the CPU, with a warning, where the accelerator cannot be used.
    #[must_use]
    pub fn lenient(self) -> Self {
        self.fallback(Fallback::Lenient)
    }

    /// Takes whatever is unset from the `WHEREON_*` variables, and from the file in `WHEREON_CONFIG`.
    #[must_use]
    pub fn with_env(self) -> Self {
        Self { ignore_environment: None, ..self }
    }

    /// Sets a provider's option, such as `("tensorrt", "fp16", true)`.
    #[must_use]
    pub fn option(mut self, provider: &str, key: &str, value: impl Into<OptionValue>) -> Self {
        self.options.entry(provider.into()).or_default().insert(key.into(), value.into());
        self
    }

    /// Passes an entry to ONNX Runtime unchanged.
    #[must_use]
    pub fn session_option(mut self, key: &str, value: &str) -> Self {
        self.session_options.insert(key.into(), value.into());
        self
    }

    /// Adds settings for the models that have `name` in their path.
    #[must_use]
    pub fn for_model(mut self, name: &str, settings: Self) -> Self {
        self.models.insert(name.into(), settings.with_env());
        self
    }

    /// For a call into whereon, which this also prepares.
    pub(crate) fn for_call(&self) -> Result<CString> {
        process::start();
        let unusable = |error| {
            Error::new(ErrorCode::Config, "the settings cannot be written as JSON").because(error)
        };
        ffi::text(serde_json::to_vec(self).map_err(unusable)?)
    }
}
