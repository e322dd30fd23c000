//! The runtime that `ort` uses, found without using `ort`, which would settle on its own table.

use std::{
    env::{self, consts},
    ffi::CStr,
    path::{Path, PathBuf},
};

use ort::sys::{ORT_API_VERSION, OrtApiBase};

use crate::{Error, ErrorCode, Result, Settings, ffi::Failure};

unsafe extern "C" {
    fn whereon_link_runtime(runtime: *const OrtApiBase) -> Failure;
}

/// `ort` has a function of this name only if some crate has turned on its `load-dynamic`. It then
/// hides this one wherever all of `ort` is imported.
#[allow(dead_code)]
fn init_from(_path: String) {}

#[allow(unused_imports)]
const LOADS_DYNAMICALLY: bool = {
    use ort::*;
    const fn returns_something<Answer>(_: &impl Fn(String) -> Answer) -> bool {
        size_of::<Answer>() != 0
    }
    returns_something(&init_from)
};

pub(crate) struct Runtime {
    pub base: &'static OrtApiBase,
    /// Under `load-dynamic`.
    library: Option<PathBuf>,
}

fn linked() -> Option<&'static OrtApiBase> {
    // SAFETY: the runtime's table is static. The condition is a constant, so nothing refers to
    // `OrtGetApiBase` where it is not linked.
    if LOADS_DYNAMICALLY { None } else { unsafe { ort::sys::OrtGetApiBase().as_ref() } }
}

pub(crate) fn use_the_linked_one() {
    if let Some(base) = linked() {
        // SAFETY: the table is static.
        drop(unsafe { whereon_link_runtime(base) }.check());
    }
}

/// The one in `ort_library`, or else the one that `ort` would load.
fn library_for(settings: &Settings) -> PathBuf {
    let variable = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let file = format!("{}onnxruntime{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let from_environment =
        variable("WHEREON_ORT_LIBRARY").filter(|_| settings.ignore_environment != Some(true));
    if let Some(named) = settings.ort_library.clone().or(from_environment) {
        let named = if named.is_dir() { named.join(file) } else { named };
        return std::path::absolute(&named).unwrap_or(named);
    }
    let path = variable("ORT_DYLIB_PATH").unwrap_or(file.into());
    let beside = env::current_exe().ok().map(|program| program.with_file_name(&path));
    beside.filter(|beside| beside.exists()).unwrap_or(path)
}

fn load(path: &Path) -> Result<&'static OrtApiBase> {
    let unusable = || {
        Error::new(ErrorCode::Unavailable, format!("cannot load {}", path.display()))
            .hint("name ONNX Runtime's library in ort_library or ORT_DYLIB_PATH")
    };
    // SAFETY: the program has chosen this library as its runtime, and it is never unloaded.
    unsafe {
        let library = libloading::Library::new(path).map_err(|error| unusable().because(error))?;
        let entry = Box::leak(Box::new(library))
            .get::<unsafe extern "system" fn() -> *const OrtApiBase>("OrtGetApiBase")
            .map_err(|error| unusable().because(error))?;
        entry().as_ref().ok_or_else(unusable)
    }
}

/// Asking for an API that is too new makes the runtime print, so its version is read first.
fn check_version(base: &OrtApiBase) -> Result<()> {
    // SAFETY: the text is static.
    let version = unsafe { CStr::from_ptr((base.GetVersionString)()) }.to_string_lossy();
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    if (numbers.next(), numbers.next()) >= (Some(1), Some(ORT_API_VERSION)) {
        return Ok(());
    }
    let message = format!("ort needs ONNX Runtime 1.{ORT_API_VERSION}, and this is {version}");
    Err(Error::new(ErrorCode::Unavailable, message)
        .hint("upgrade the runtime, or build ort with a lower api-NN feature"))
}

impl Runtime {
    pub fn find(settings: &Settings) -> Result<Self> {
        let (base, library) = match linked() {
            Some(base) => (base, None),
            None => {
                let library = library_for(settings);
                (load(&library)?, Some(library))
            }
        };
        check_version(base)?;
        Ok(Self { base, library })
    }

    /// Makes it the runtime of whereon's own sessions, and the library in which `ort` looks up some
    /// providers by name.
    pub fn share(&self) -> Result<()> {
        #[allow(unused_imports)]
        if let Some(library) = &self.library {
            use ort::*;
            // It has just been loaded, so this does not fail. The answer's type differs by version.
            let _answer = init_from(library.to_string_lossy().into_owned());
        }
        // SAFETY: the table is static.
        unsafe { whereon_link_runtime(self.base) }.check()
    }
}
