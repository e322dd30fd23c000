//! usage: with-latexsnipper MODEL. Runs it on what latexsnipper chooses for a GPU.

use latexsnipper_runtime::{AccelerationMode, ModelHandle, OnnxRuntimeBackend, RuntimeBackend};
use latexsnipper_tensor::Tensor;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).ok_or("no model")?;
    whereon::Settings::new().with_env().install()?;

    let backend = OnnxRuntimeBackend::new(".".into())?;
    let handle = ModelHandle::with_path("relu", model.into());
    let session = backend.create_session(&handle, AccelerationMode::Gpu)?;
    let outputs = session.run(&[Tensor::float32("x", vec![2], vec![-1.0, 2.0])])?;
    let result = outputs[0].as_f32_slice();

    println!("{}", serde_json::json!({"result": result, "sessions": whereon::sessions()?}));
    Ok(())
}
