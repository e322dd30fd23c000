//! usage: with-versions MODEL. Opens it as a library would, and then with settings of its own.

use ort::{session::Session, value::Tensor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).ok_or("no model")?;
    whereon::Settings::new().with_env().install()?;

    #[cfg(feature = "environment")]
    let environment = ort::init().build()?;
    #[cfg(feature = "environment")]
    let builder = || Session::builder(&environment);
    #[cfg(not(feature = "environment"))]
    let builder = Session::builder;

    let mut session = builder()?.with_intra_threads(3)?.commit_from_file(&model)?;
    let outputs = session.run(ort::inputs![Tensor::from_array(([2], vec![-1.0_f32, 2.0]))?])?;
    let result = outputs[0].try_extract_tensor::<f32>()?.1.to_vec();
    drop(outputs);
    let runs = whereon::stats_of(&session)?.runs;
    let _own = whereon::Settings::new().device("cpu").commit(&model, builder)?;

    let sessions = whereon::sessions()?;
    println!("{}", serde_json::json!({"result": result, "runs": runs, "sessions": sessions}));
    Ok(())
}
