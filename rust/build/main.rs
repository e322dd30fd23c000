//! Compiles whereon's C++ into the crate, or links an archive that CMake has built.

#[cfg(feature = "source")]
mod library;
#[cfg(feature = "source")]
mod sources;

use std::{env, error::Error, path::Path};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn link(archive: &Path) -> Result<()> {
    let archive = archive
        .canonicalize()
        .map_err(|error| format!("LIBWHEREON_ARCHIVE: {}: {error}", archive.display()))?;
    let (folder, name) =
        archive.parent().zip(archive.file_name()).ok_or("LIBWHEREON_ARCHIVE must name a file")?;
    println!("cargo::rerun-if-changed={}", archive.display());
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static:+verbatim,-bundle={}", name.display());
    match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "macos" => println!("cargo::rustc-link-lib=c++"),
        _ if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" => {}
        _ => println!("cargo::rustc-link-lib=stdc++"),
    }
    Ok(())
}

#[cfg(not(feature = "source"))]
mod library {
    pub fn compile() -> super::Result<()> {
        Err("enable whereon's feature `source`, or set LIBWHEREON_ARCHIVE to the path of libwhereon.a".into())
    }
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-env-changed=LIBWHEREON_ARCHIVE");
    if env::var("CARGO_CFG_TARGET_OS")? == "windows" {
        for name in ["advapi32", "setupapi"] {
            println!("cargo::rustc-link-lib={name}");
        }
    }
    match env::var_os("LIBWHEREON_ARCHIVE") {
        Some(archive) => link(archive.as_ref()),
        None if env::var_os("DOCS_RS").is_some() => Ok(()),
        None => library::compile(),
    }
}

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}
