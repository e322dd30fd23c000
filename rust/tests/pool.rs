//! A process of its own, since it has only one environment.

use ort::{environment::GlobalThreadPoolOptions, session::Session};

#[test]
fn the_pool_of_orts_environment_is_reported() -> Result<(), Box<dyn std::error::Error>> {
    whereon::Settings::new().install()?;
    let pool = GlobalThreadPoolOptions::default().with_intra_threads(3)?;
    let environment = ort::init().with_global_thread_pool(pool).build()?;
    let model = std::env::var("BUILD")? + "/test-models/relu.onnx";
    let settings = whereon::Settings::new();
    let (_, committed) = settings.commit(&model, || Session::builder(&environment))?;
    let plain = Session::builder(&environment)?.commit_from_file(&model)?;
    let plain = whereon::report_of(&plain)?.ok_or("no report")?;
    let own = whereon::Session::open(&model, &settings.shared_threads(true))?.report()?;
    for report in [committed, plain, own] {
        assert_eq!(
            (report.settings.shared_threads, report.settings.intra_threads),
            (Some(true), None)
        );
    }
    Ok(())
}
