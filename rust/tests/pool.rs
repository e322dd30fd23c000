//! A process of its own, since it has only one environment.

use ort::{environment::GlobalThreadPoolOptions, session::Session};

#[test]
fn the_pool_of_orts_environment_is_reported() -> Result<(), Box<dyn std::error::Error>> {
    let pool = GlobalThreadPoolOptions::default().with_intra_threads(3)?;
    let environment = ort::init().with_global_thread_pool(pool).build()?;
    let model = std::env::var("BUILD")? + "/test-models/relu.onnx";
    let settings = whereon::Settings::new();
    let (_, committed) = settings.commit(&model, || Session::builder(&environment))?;
    let (_, applied) = settings.apply(Session::builder(&environment)?)?;
    let own = whereon::Session::open(&model, &settings.shared_threads(true))?.report()?;
    for report in [committed, applied, own] {
        assert_eq!(
            (report.settings.shared_threads, report.settings.intra_threads),
            (Some(true), None)
        );
    }
    Ok(())
}
