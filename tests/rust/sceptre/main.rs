//! usage: with-sceptre MODEL. sceptre loads it as its detector and as its recogniser.

use std::{path::PathBuf, sync::Arc};

use sceptre::{Accelerator, Backend, Language, ModelArtifact, ModelProvider, OcrConfig, Reader};

struct Twice(PathBuf);

impl ModelProvider for Twice {
    fn detector(&self) -> sceptre::Result<ModelArtifact> {
        Ok(ModelArtifact::Path(self.0.clone()))
    }

    fn recognizer(&self, _: Language) -> sceptre::Result<ModelArtifact> {
        self.detector()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).ok_or("no model")?;
    whereon::Settings::new().with_env().install()?;

    let mut config = OcrConfig::default();
    (config.model.backend, config.model.accelerator) = (Backend::Ort, Accelerator::Auto);
    let result = sceptre::runtime_info_for(&config.model)?;
    let builder = Reader::builder().config(config).model_provider(Arc::new(Twice(model.into())));
    let _reader = builder.build_warmed()?;

    println!("{}", serde_json::json!({"result": result, "sessions": whereon::sessions()?}));
    Ok(())
}
