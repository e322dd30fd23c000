//! Parses TOML for `build/toml.cpp`.

use std::ffi::c_void;

use serde_json::Value;

fn as_json(value: toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(_) => return Err("inf and nan are not supported".into()),
        toml::Value::Datetime(_) => {
            return Err("dates are not supported; put the value in quotes".into());
        }
        toml::Value::Array(items) => items.into_iter().map(as_json).collect::<Result<_, _>>()?,
        toml::Value::Table(table) => Value::Object(
            table
                .into_iter()
                .map(|(key, item)| Ok((key, as_json(item)?)))
                .collect::<Result<_, String>>()?,
        ),
    })
}

fn convert(bytes: &[u8]) -> Result<String, String> {
    let table: toml::Table = toml::from_slice(bytes).map_err(|error| {
        let before = &bytes[..error.span().map_or(0, |span| span.start).min(bytes.len())];
        format!("line {}: {}", before.split(|byte| *byte == b'\n').count(), error.message())
    })?;
    Ok(as_json(table.into())?.to_string())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn whereon_rust_toml(
    text: *const u8,
    size: usize,
    context: *mut c_void,
    give: unsafe extern "C" fn(*mut c_void, *const u8, usize),
) -> bool {
    // SAFETY: the caller passes a string's data and size.
    let result = convert(unsafe { crate::ffi::slice(text, size) });
    let (Ok(answer) | Err(answer)) = &result;
    // SAFETY: `give` copies the text.
    unsafe { give(context, answer.as_ptr(), answer.len()) };
    result.is_ok()
}
