//! usage: with-fastembed MINILM. Without the feature `whereon`, it is a plain fastembed program.

use std::{fs, path::PathBuf};

use fastembed::{Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel};

const WORDS: &str = "the report says where a model ran and on which device its numbers were made \
                     so that nobody has to guess why an index changed after a small upgrade";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[cfg(feature = "whereon")]
    whereon::Settings::new().with_env().install()?;

    let folder = PathBuf::from(std::env::args().nth(1).ok_or("no model")?);
    let files = TokenizerFiles {
        tokenizer_file: fs::read(folder.join("tokenizer.json"))?,
        config_file: b"{}".into(),
        special_tokens_map_file: b"{}".into(),
        tokenizer_config_file: br#"{"model_max_length": 512, "pad_token": "[PAD]"}"#.into(),
    };
    let model = UserDefinedEmbeddingModel::new(fs::read(folder.join("onnx/model.onnx"))?, files);
    let mut embedder = TextEmbedding::try_new_from_user_defined(
        model.with_pooling(Pooling::Mean),
        Default::default(),
    )?;

    // Mostly short, with a long one in each batch.
    let words = || WORDS.split_whitespace().cycle();
    let length = |index: usize| if index % 8 == 3 { 90 } else { 3 + index % 11 };
    let text = |index| words().skip(index).take(length(index)).collect::<Vec<_>>().join(" ");
    let result = embedder.embed((0..128).map(text).collect::<Vec<_>>(), Some(8))?;

    #[cfg(feature = "whereon")]
    let sessions = whereon::sessions()?;
    #[cfg(not(feature = "whereon"))]
    let sessions = ();
    println!("{}", serde_json::json!({"result": result, "sessions": sessions}));
    Ok(())
}
