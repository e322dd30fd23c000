//! usage: with-embroider MINILM. Embeds a sentence without the arena, then opens the model under
//! embroider's parallel policy.

use std::path::PathBuf;

use embroider::{DeviceReq, JinaV5, SessionPolicy, apply_providers};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("no model")?);
    whereon::Settings::new().with_env().install()?;

    let (model, tokenizer) = (folder.join("onnx/model.onnx"), folder.join("tokenizer.json"));
    let embedder = JinaV5::open_files(&model, &tokenizer, 128, DeviceReq::Auto, Some(64), false)?;
    let result = embedder.encode_one("hello world", "Query")?;

    let builder = SessionPolicy::decider2b().apply(ort::session::Session::builder()?)?;
    let _parallel = apply_providers(builder, &["cuda".into()]).commit_from_file(&model)?;

    println!("{}", serde_json::json!({"result": result, "sessions": whereon::sessions()?}));
    Ok(())
}
