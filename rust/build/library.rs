//! What CMake does for the library, from the same lists.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::{Result, headers};

/// A checkout has the sources above the crate. A package has what the links in `native` led to.
fn sources() -> Result<PathBuf> {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    Ok(if here.join("native/src").is_dir() { here.join("native") } else { here.join("..") })
}

/// The words of `set(NAME ...)`.
fn list_in<'a>(cmake: &'a str, name: &str) -> Result<Vec<&'a str>> {
    let (_, rest) = cmake.split_once(&format!("set({name} ")).ok_or(format!("no list {name}"))?;
    Ok(rest.split(')').next().unwrap_or_default().split_whitespace().collect())
}

fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_in(&path, extension)?);
        } else if path.extension().is_some_and(|own| own == extension) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn configure(src: &Path, header: &str, values: &[(&str, &str)], out: &Path) -> Result<()> {
    let template = fs::read_to_string(src.join(format!("{header}.in")))?;
    let text = values
        .iter()
        .fold(template, |text, (name, value)| text.replace(&format!("@{name}@"), value));
    fs::create_dir_all(out.join(header).with_file_name(""))?;
    Ok(fs::write(out.join(header), text)?)
}

fn configure_headers(src: &Path, cmake: &str, out: &Path) -> Result<()> {
    let calls = list_in(cmake, "providers")?.join("(), ") + "(), cpu()";
    configure(
        src,
        "providers/catalogue.hpp",
        &[("provider_calls", &calls), ("is_built", "true")],
        out,
    )
}

pub fn compile() -> Result<()> {
    let (root, out) = (sources()?, PathBuf::from(env::var("OUT_DIR")?));
    let (os, arch) = (env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    let other_systems: &[&str] = match (os.as_str(), arch.as_str()) {
        ("linux", "x86_64" | "aarch64") => &["macos", "windows"],
        ("macos", "x86_64" | "aarch64") => &["linux", "windows"],
        ("windows", "x86_64" | "aarch64") => &["linux", "macos", "posix"],
        _ => return Err(format!("whereon has no port to {os} on {arch}").into()),
    };
    let src = root.join("src");
    for folder in [&src, &root.join("include"), Path::new("build")] {
        println!("cargo::rerun-if-changed={}", folder.display());
    }
    let cmake = fs::read_to_string(src.join("CMakeLists.txt"))?;
    configure_headers(&src, &cmake, &out)?;

    let mut build = cc::Build::new();
    build.cpp(true).std("c++20").warnings(false).debug(false);
    build.includes([&root.join("include"), &src, &out]).includes(headers::fetch(&out)?);
    for (name, text) in [
        ("WHEREON_ARCH", arch.as_str()),
        ("WHEREON_VERSION", env!("CARGO_PKG_VERSION")),
        ("WHEREON_BUNDLED_FOLDERS", ""), // beside the program
        ("WHEREON_LIB_TO_BIN", "."),
    ] {
        build.define(name, format!("\"{text}\"").as_str());
    }
    if os == "windows" {
        for name in ["NOMINMAX", "WIN32_LEAN_AND_MEAN", "UNICODE"] {
            build.define(name, None);
        }
    }
    let flags: &[&str] = match build.get_compiler().is_like_msvc() {
        true => {
            &["/EHsc", "/utf-8", "/permissive-", "/Zc:preprocessor", "/Zc:__cplusplus", "/bigobj"]
        }
        false => &["-fvisibility=hidden", "-w"],
    };
    build.flags(flags);

    // Each part is compiled as one file. fmt's implementation must stand alone, and Rust parses TOML.
    let (alone, replaced) = (src.join("core/format.cpp"), src.join("settings/toml.cpp"));
    build.file(&alone).file("build/toml.cpp");
    for part in list_in(&cmake, "WHEREON_LIBRARY_PARTS")? {
        let folder = src.join(part);
        let is_foreign = |file: &Path| {
            other_systems.iter().any(|name| {
                file.starts_with(folder.join(name)) || *file == folder.join(format!("{name}.cpp"))
            })
        };
        let mut files = files_in(&folder, "cpp")?;
        files.retain(|file| !is_foreign(file) && *file != alone && *file != replaced);
        let unity: String =
            files.iter().map(|file| format!("#include \"{}\"\n", file.display())).collect();
        fs::write(out.join(format!("{part}.cpp")), unity)?;
        build.file(out.join(format!("{part}.cpp")));
    }
    Ok(build.try_compile("whereon")?)
}
