//! Embeds a sentence with MiniLM on `ort`'s own session, and prints where it ran.
//!
//! usage: embed MODEL, or embed --doctor

use ort::{session::Session, value::Tensor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    whereon::serve_tools();
    let model = std::env::args().nth(1).ok_or("usage: embed MODEL, or embed --doctor")?;
    let settings = whereon::Settings::new().device("cuda").lenient().with_env();
    if model == "--doctor" {
        println!("{}", serde_json::to_string_pretty(&settings.doctor()?)?);
        return Ok(());
    }
    let (mut session, report) = settings.commit(model, Session::builder)?;

    let row = |ids: [i64; 4]| Tensor::from_array(([1, 4], ids.to_vec()));
    let outputs = session.run(ort::inputs! {
        "input_ids" => row([101, 7592, 2088, 102])?, // hello world
        "attention_mask" => row([1; 4])?,
        "token_type_ids" => row([0; 4])?,
    })?;
    let (shape, values) = outputs[0].try_extract_tensor::<f32>()?;
    println!(
        "{:#}",
        serde_json::json!({"shape": shape.to_vec(), "start": values[..4], "report": report})
    );
    Ok(())
}
