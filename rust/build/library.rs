//! What CMake does for the library, from the same lists.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::{Result, sources};

/// What stands between `start` and the next `end`.
fn text_after<'a>(cmake: &'a str, start: &str, end: &str) -> Result<&'a str> {
    let found = cmake.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    Ok(found.ok_or(format!("src/CMakeLists.txt has no `{start}`"))?.0)
}

/// The words of `set(NAME ...)`.
fn list_in<'a>(cmake: &'a str, name: &str) -> Result<Vec<&'a str>> {
    Ok(text_after(cmake, &format!("set({name} "), ")")?.split_whitespace().collect())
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

fn write_catalogue(src: &Path, cmake: &str, out: &Path) -> Result<()> {
    let template = fs::read_to_string(src.join("providers/catalogue.hpp.in"))?;
    let calls = list_in(cmake, "providers")?.join("(), ") + "(), cpu()";
    let text = template.replace("@provider_calls@", &calls).replace("@is_built@", "true");
    fs::create_dir_all(out.join("providers"))?;
    Ok(fs::write(out.join("providers/catalogue.hpp"), text)?)
}

/// Writes one file for each part that includes its sources, and returns all that is to be compiled.
fn units(src: &Path, cmake: &str, os: &str, out: &Path) -> Result<Vec<PathBuf>> {
    let other_systems = text_after(cmake, &format!("set(not_{os} \"^("), ")")?;
    let alone = text_after(cmake, "set_source_files_properties(", "PROPERTIES SKIP_UNITY")?;
    let alone: Vec<_> = alone.split_whitespace().map(|file| src.join(file)).collect();
    let mut units = alone.clone();
    for part in list_in(cmake, "WHEREON_LIBRARY_PARTS")? {
        let folder = src.join(part);
        let is_foreign = |file: &Path| {
            other_systems.split('|').any(|name| {
                file.starts_with(folder.join(name)) || *file == folder.join(format!("{name}.cpp"))
            })
        };
        let mut files = files_in(&folder, "cpp")?;
        files.retain(|file| !is_foreign(file) && !alone.contains(file));
        let unity: String =
            files.iter().map(|file| format!("#include \"{}\"\n", file.display())).collect();
        let unit = out.join(format!("{part}.cpp"));
        fs::write(&unit, unity)?;
        units.push(unit);
    }
    Ok(units)
}

pub fn compile() -> Result<()> {
    let (os, arch) = (env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    if !matches!(
        (os.as_str(), arch.as_str()),
        ("linux" | "macos" | "windows", "x86_64" | "aarch64")
    ) {
        return Err(format!("whereon has no port to {os} on {arch}").into());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (root, headers) = sources::root_and_headers(&out)?;
    let (src, include) = (root.join("src"), root.join("include"));
    for folder in [&src, &include] {
        println!("cargo::rerun-if-changed={}", folder.display());
    }
    let cmake = fs::read_to_string(src.join("CMakeLists.txt"))?;
    write_catalogue(&src, &cmake, &out)?;

    let mut build = cc::Build::new();
    build.cpp(true).std("c++20").warnings(false).debug(false);
    build.includes([&include, &src, &out, &headers]);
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
    build.flags(flags).files(units(&src, &cmake, &os, &out)?);
    Ok(build.try_compile("whereon")?)
}
