#![doc = include_str!("../README.md")]

#[cfg(feature = "ort")]
mod commit;
mod error;
mod ffi;
mod process;
pub mod report;
#[cfg(feature = "ort")]
mod runtime;
mod session;
mod settings;
#[cfg(feature = "ort")]
mod table;
mod tensor;
mod tools;

#[cfg(feature = "ort")]
pub use commit::MakeBuilder;
pub use error::{Error, ErrorCode, Result};
pub use ndarray;
pub use process::serve_tools;
pub use report::Report;
pub use session::{Cancellation, RunOptions, Session};
pub use settings::{
    Backend, Batching, Cache, Fallback, OptLevel, OptionValue, Policy, Precision, Provider,
    Settings,
};
#[cfg(feature = "ort")]
pub use table::{report_of, sessions, stats_of};
pub use tensor::{Buffer, Element, Input, Location, Output, Outputs};
pub use tools::{DoctorOptions, inspect};
