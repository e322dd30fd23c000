//! Run by tests/test_rust.py, which sets BUILD and ORT_DYLIB_PATH.

use std::{
    error::Error as _,
    io,
    path::PathBuf,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use ndarray::{Array1, array};
use ort::{
    environment::Environment,
    session::builder::{GraphOptimizationLevel, SessionBuilder},
    value::Tensor,
};
use whereon::{
    Buffer, Cancellation, ErrorCode, Input, Location, OptLevel, Report, Result, RunOptions,
    Session, Settings,
    report::{Dimension, Status},
};

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    Settings::new().cpu_arena(false).install().unwrap();
    ort::init().build().unwrap()
});

fn builder() -> ort::Result<SessionBuilder> {
    ort::session::Session::builder(&ENVIRONMENT)
}

fn built(name: &str) -> PathBuf {
    PathBuf::from(std::env::var("BUILD").unwrap()).join(name)
}

fn model(name: &str) -> PathBuf {
    built("test-models").join(name)
}

fn on_the_plugin() -> Settings {
    Settings::new().device("test").plugins([built("fakes/libtest_plugin.so")])
}

fn providers_with_nodes(report: &Report) -> Vec<&str> {
    report.placement.iter().flatten().map(|(name, _)| name.as_str()).collect()
}

#[test]
fn commit_gives_a_session_that_runs_where_the_report_says() -> Result<(), Box<dyn std::error::Error>>
{
    let bytes = std::fs::read(model("relu.onnx"))?;
    let (mut session, report) = on_the_plugin().commit_bytes(&bytes, builder)?;
    assert_eq!(providers_with_nodes(&report), ["test"]);
    let outputs = session.run(ort::inputs![Tensor::from_array(([2], vec![-1.0_f32, 2.0]))?])?;
    assert_eq!(outputs[0].try_extract_tensor::<f32>()?.1, [0.0, 2.0]);
    // ort's default policy must not choose the plugin's NPU.
    let (_, report) = Settings::new().commit(model("relu.onnx"), builder)?;
    assert_eq!(providers_with_nodes(&report), ["cpu"]);
    Ok(())
}

#[test]
fn what_the_builder_sets_is_reported() -> Result<()> {
    let tuned = || {
        Ok(builder()?
            .with_optimization_level(GraphOptimizationLevel::Level1)?
            .with_intra_threads(3)?)
    };
    let (_, report) = Settings::new().commit(model("linear.onnx"), tuned)?;
    assert_eq!(
        (report.settings.opt_level, report.settings.intra_threads),
        (Some(OptLevel::Basic), Some(3))
    );
    let same = Session::open(model("linear.onnx"), &Settings::new().opt_level(OptLevel::Basic))?;
    assert_eq!(report.fingerprint, same.report()?.fingerprint);
    Ok(())
}

#[test]
fn a_plain_session_follows_the_installed_settings() -> Result<(), Box<dyn std::error::Error>> {
    let is_listed = || -> Result<bool> {
        let mut paths = whereon::sessions()?.into_iter().filter_map(|report| report.model?.path);
        Ok(paths.any(|path| path.ends_with("echo.onnx")))
    };
    let mut session = builder()?.commit_from_file(model("echo.onnx"))?;
    session.run(ort::inputs![Tensor::from_array(([1], vec![1.0_f32]))?])?;
    assert_eq!(whereon::report_of(&session)?.unwrap().settings.cpu_arena, Some(false));
    assert_eq!(whereon::stats_of(&session)?.runs, 1);
    assert!(is_listed()?);
    drop(session);
    assert!(!is_listed()?);
    assert_eq!(Settings::new().device("cuda:x").install().unwrap_err().code, ErrorCode::Config);
    Ok(())
}

#[test]
fn apply_prepares_a_builder() -> Result<(), Box<dyn std::error::Error>> {
    let (prepared, report) = on_the_plugin().cpu_arena(true).apply(builder()?)?;
    assert_eq!((report.active, report.placement), (vec!["test".into(), "cpu".into()], None));
    let session = prepared.clone().commit_from_file(model("relu.onnx"))?;
    let report = whereon::report_of(&session)?.unwrap();
    assert_eq!(providers_with_nodes(&report), ["test"]);
    assert_eq!(report.settings.cpu_arena, Some(true));
    Ok(())
}

#[test]
fn errors_name_settings_and_keep_their_source() {
    let error = Settings::new().device("cuda").commit(model("relu.onnx"), builder).unwrap_err();
    assert_eq!(error.code, ErrorCode::Unavailable);
    assert!(
        error.to_string().ends_with("hint: to fall back to the CPU, use providers=cuda,cpu"),
        "{error}"
    );
    let error =
        Settings::new().commit(model("relu.onnx"), || Err(ort::Error::new("mine"))).unwrap_err();
    assert_eq!(error.source().unwrap().to_string(), "mine");
    assert_eq!(Settings::new().commit("missing.onnx", builder).unwrap_err().code, ErrorCode::Model);
    assert_eq!(whereon::inspect("a\0b").unwrap_err().code, ErrorCode::Config);
}

#[test]
fn a_session_takes_and_gives_views() -> Result<()> {
    let session = Session::open(model("pair.onnx"), &Settings::new())?;
    let (a, b) = (array![10.0_f32, 20.0], array![[1.0_f32, 0.0], [2.0, 0.0]]);
    let first = session.run([("a", a.view()), ("b", b.column(0))])?; // a column is not contiguous
    assert_eq!(first.get("gap")?.view::<f32>()?, array![9.0, 18.0].into_dyn());
    assert!(first.get("gap")?.view::<i32>().is_err() && first.get("other").is_err());

    let options = RunOptions { outputs: &["sum"], keep_on_device: &["sum"], ..Default::default() };
    let second =
        session.run_with([("a", Input::from(first.get("sum")?)), ("b", (&a).into())], &options)?;
    assert_eq!((second.iter().len(), second.get("sum")?.location()), (1, Location::CPU));
    let mut gap = Array1::<f32>::zeros(2);
    let inputs = [("a", second.get("sum")?), ("b", first.get("gap")?)];
    session.run_into(inputs, [("gap", Buffer::new(gap.view_mut())?)], &RunOptions::default())?;
    assert_eq!(gap, array![12.0, 24.0]);
    assert_eq!(session.stats()?.runs, 3);
    Ok(())
}

#[test]
fn strings() -> Result<()> {
    let session =
        Session::from_bytes(&std::fs::read(model("strings.onnx")).unwrap(), &Settings::new())?;
    let outputs = session.run([("x", Input::texts(array!["é\0", ""].view()))])?;
    drop(session);
    assert_eq!(outputs.iter().next().unwrap().texts()?, ["é\0", ""]);
    Ok(())
}

#[test]
fn a_cancelled_run() -> Result<()> {
    let (session, cancellation) =
        (Session::open(model("relu.onnx"), &Settings::new())?, Cancellation::new()?);
    let options = RunOptions {
        cancellation: Some(&cancellation),
        time_limit: Some(Duration::from_secs(600)),
        ..Default::default()
    };
    let x = array![1.0_f32];
    session.run_with([("x", &x)], &options)?;
    std::thread::scope(|scope| drop(scope.spawn(|| cancellation.cancel())));
    assert!(session.run_with([("x", &x)], &options).unwrap_err().is_cancelled);
    Ok(())
}

#[test]
fn settings_and_reports_work_with_serde() -> Result<(), Box<dyn std::error::Error>> {
    let settings =
        Settings::new().providers(["metal", "trt", "cpu"]).option("trt", "fp16", true).lenient();
    assert_eq!(serde_json::from_value::<Settings>(serde_json::to_value(&settings)?)?, settings);
    assert!(serde_json::from_str::<Settings>(r#"{"devise": "cpu"}"#).is_err());
    assert_eq!(settings.plan_for(model("relu.onnx"))?.chain[1].options["trt_fp16_enable"], "true");
    let report = settings.info()?;
    assert_eq!(
        (report.providers[0].status, &report.active[..]),
        (Status::Unavailable, &["cpu".to_owned()][..])
    );
    assert_eq!(serde_json::from_value::<Report>(serde_json::to_value(&report)?)?, report);
    let shape = whereon::inspect(model("linear.onnx"))?.inputs.remove(0).shape;
    assert_eq!(shape, Some(vec![Dimension::Free(Some("batch".into())), Dimension::Fixed(4)]));
    Ok(())
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn warnings_go_to_tracing() -> Result<()> {
    let log = Log::default();
    let writer = log.clone();
    tracing_subscriber::fmt().with_writer(move || writer.clone()).init();
    Settings::new().device("qnn").lenient().info()?;
    assert!(
        String::from_utf8_lossy(&log.0.lock().unwrap()).contains("WARN whereon: qnn is skipped")
    );
    Ok(())
}
