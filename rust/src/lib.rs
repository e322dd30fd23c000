#![doc = include_str!("../README.md")]

mod error;
mod ffi;
#[cfg(feature = "ort")]
mod own;
mod process;
pub mod report;
mod session;
mod settings;
mod tensor;
#[cfg(feature = "source")]
mod toml_bridge;
mod tools;

pub use error::{Error, ErrorCode, Result};
pub use ndarray;
#[cfg(feature = "ort")]
pub use own::MakeBuilder;
pub use process::serve_tools;
pub use report::Report;
pub use session::{Cancellation, RunOptions, Session};
pub use settings::{
    Backend, Batching, Cache, Fallback, OptLevel, OptionValue, Policy, Precision, Provider,
    Settings,
};
pub use tensor::{Buffer, Element, Input, Location, Output, Outputs};
pub use tools::{DoctorOptions, inspect};
