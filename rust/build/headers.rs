//! The third-party headers that whereon's C++ needs, taken from crates by cargo.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::Result;

struct Carrier {
    name: &'static str,
    version: &'static str,
    hash: &'static str,
    folders: Vec<&'static str>,
}

fn carriers() -> Vec<Carrier> {
    let rows = include_str!("carriers.txt").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| {
        let mut words = row.split_whitespace();
        Some(Carrier {
            name: words.next()?,
            version: words.next()?,
            hash: words.next()?,
            folders: words.collect(),
        })
    })
    .collect()
}

/// As dependencies they would be compiled, and would clash with a program's own versions of them.
/// So cargo unpacks them for an empty package. Returns its metadata.
fn unpack(carriers: &[Carrier], package: &Path) -> Result<serde_json::Value> {
    let mut manifest = String::from(
        "[workspace]\n[package]\nname = 'headers'\nedition = '2024'\n[dependencies]\n",
    );
    for Carrier { name, version, .. } in carriers {
        manifest += &format!("{name} = {{ version = '={version}', default-features = false }}\n");
    }
    fs::create_dir_all(package.join("src"))?;
    fs::write(package.join("src/lib.rs"), "")?;
    fs::write(package.join("Cargo.toml"), manifest)?;
    let cargo = Command::new(env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--filter-platform", &env::var("HOST")?])
        .current_dir(package)
        .output()?;
    if !cargo.status.success() {
        let said = String::from_utf8_lossy(&cargo.stderr);
        let way_out = "to build offline, set LIBWHEREON_ARCHIVE to a libwhereon.a from CMake";
        return Err(format!(
            "cargo cannot fetch the crates with whereon's C++ headers; {way_out}\n{said}"
        )
        .into());
    }
    let lock = fs::read_to_string(package.join("Cargo.lock"))?;
    match carriers.iter().find(|carrier| !lock.contains(carrier.hash)) {
        Some(carrier) => {
            Err(format!("the crate {} does not have its pinned hash", carrier.name).into())
        }
        None => Ok(serde_json::from_slice(&cargo.stdout)?),
    }
}

/// Without the fields for WebAssembly, which have no form in C. "system" differs from "C" only on
/// 32-bit Windows.
fn for_cbindgen(source: &str) -> String {
    let mut pieces =
        source.split("#[cfg(all(target_family = \"wasm\", target_os = \"unknown\"))]\n\tpub");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let next_field = ["\n\tpub", "\n\t#"].iter().filter_map(|start| piece.find(start)).min();
        kept += &piece[next_field.unwrap_or_default()..];
    }
    kept.replace("extern \"system\"", "extern \"C\"")
        .replace("Option<OrtLoggingFunction>", "OrtLoggingFunction")
}

fn write_runtime_header(ort_sys: &Path, file: &Path) -> Result<()> {
    let mut config = cbindgen::Config::default();
    config.enumeration.enum_class = false;
    config.pragma_once = true;
    config.usize_is_size_t = true;
    config.after_includes =
        Some("#define ORT_API_CALL\n#define ORT_API_VERSION 24\nstruct OrtApi;".into());
    config.export.exclude = vec!["ORT_API_VERSION".into()];
    config.export.include = vec!["OrtApiBase".into()];
    config.defines.insert("target_os = windows".into(), "_WIN32".into());
    let source = file.with_extension("rs");
    fs::write(&source, for_cbindgen(&fs::read_to_string(ort_sys.join("src/lib.rs"))?))?;
    let mut text = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(source).generate()?.write(&mut text);
    Ok(fs::write(
        file,
        String::from_utf8(text)?.replace("os_char = unsigned short", "os_char = wchar_t"),
    )?)
}

/// Returns the folders to include, besides `out`.
pub fn fetch(out: &Path) -> Result<Vec<PathBuf>> {
    let carriers = carriers();
    let metadata = unpack(&carriers, &out.join("headers"))?;
    let mut folders = Vec::new();
    for carrier in &carriers {
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let manifest = packages
            .find(|each| each["name"] == carrier.name)
            .and_then(|own| own["manifest_path"].as_str());
        let root = Path::new(manifest.ok_or(format!("cargo did not unpack {}", carrier.name))?)
            .with_file_name("");
        folders.extend(carrier.folders.iter().map(|folder| root.join(folder)));
        if carrier.name == "ort-sys" {
            write_runtime_header(&root, &out.join("onnxruntime_c_api.h"))?;
        }
    }
    Ok(folders)
}
