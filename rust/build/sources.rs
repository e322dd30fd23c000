//! Where whereon's C++ is, and the third-party headers that it needs.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use crate::Result;

const WAY_OUT: &str = "to build without Python or a network, use the package that `make crate` \
                       writes, or set LIBWHEREON_ARCHIVE to a libwhereon.a from CMake";

/// With the script that CMake fetches them with, from the same pins.
fn fetch_headers(checkout: &Path, out: &Path) -> Result<PathBuf> {
    let script = checkout.join("scripts/crate.py");
    if !script.exists() {
        return Err(format!("this copy of the crate lacks whereon's C++; {WAY_OUT}").into());
    }
    for pins in ["dependencies.ini", "dependencies.lock"] {
        println!("cargo::rerun-if-changed={}", checkout.join(pins).display());
    }
    let usual = if cfg!(windows) { "python" } else { "python3" };
    let python = env::var_os("PYTHON").unwrap_or(usual.into());
    let said = match Command::new(&python).arg("-B").arg(script).arg("headers").arg(out).output() {
        Ok(done) if done.status.success() => return Ok(out.join("headers")),
        Ok(failed) => String::from_utf8_lossy(&failed.stderr).into_owned(),
        Err(error) => format!("{}: {error}", python.display()),
    };
    let what = "cannot fetch whereon's C++ headers, which needs Python 3.10 or newer with pip";
    Err(format!("{what}\n{}\n{WAY_OUT}", said.trim_end()).into())
}

/// A package has it all in `native`. A checkout has the C++ above the crate, and no headers.
pub fn root_and_headers(out: &Path) -> Result<(PathBuf, PathBuf)> {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    Ok(match here.join("native") {
        native if native.is_dir() => (native.clone(), native.join("headers")),
        _ => (here.join(".."), fetch_headers(&here.join(".."), out)?),
    })
}
