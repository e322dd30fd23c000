//! candle-onnx behind the C interface that `../library.hpp` declares.
//!
//! A function that can fail returns null, or a text to be given to `whereon_candle_free`. No panic
//! leaves the library, and none is printed.

mod elements;
mod graph;
mod mending;
mod operators;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, Once};

use candle_core::{Device, Error, Result, bail};
use candle_onnx::onnx::ModelProto;
use prost::Message;

use graph::{Graph, Loader};

#[repr(C)]
pub struct List<T> {
    data: *const T,
    size: usize,
}

impl<T> List<T> {
    fn of(items: &[T]) -> Self {
        Self { data: items.as_ptr(), size: items.len() }
    }

    fn items(&self) -> &[T] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: the interface has each list's memory outlive the call that it is given to.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

impl List<u8> {
    fn text(&self) -> Result<&str> {
        std::str::from_utf8(self.items()).map_err(Error::wrap)
    }
}

#[repr(C)]
pub struct View {
    name: List<u8>,
    /// ONNX's number for the type.
    dtype: i32,
    shape: List<usize>,
    bytes: List<u8>,
}

#[repr(C)]
pub struct Request {
    /// The model's file, or if that is empty its bytes.
    path: List<u8>,
    bytes: List<u8>,
    external_folder: List<u8>,
    device: List<u8>,
    index: usize,
    /// 0 for as many as there are CPUs.
    threads: usize,
}

type Receive = extern "C" fn(context: *mut c_void, view: &View);
type Count = extern "C" fn(context: *mut c_void, operator: List<u8>);

pub struct Model {
    graph: Graph,
    device: Device,
    threads: rayon::ThreadPool,
}

/// Turns a panic into an error: candle-onnx indexes what it has not checked.
fn unwinding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let words = text.or_else(|| payload.downcast_ref::<&str>().copied());
        bail!("candle panicked: {}", words.unwrap_or("no reason given"))
    })
}

/// Without the backtrace that RUST_BACKTRACE adds, which takes long to print.
fn words_of(error: &Error) -> String {
    match error {
        Error::WithBacktrace { inner, .. } => words_of(inner),
        other => other.to_string(),
    }
}

fn guarded(work: impl FnOnce() -> Result<()>) -> *mut c_char {
    let Err(error) = unwinding(work) else { return std::ptr::null_mut() };
    CString::new(words_of(&error).replace('\0', " ")).unwrap_or_default().into_raw()
}

fn open_device(name: &str, index: usize) -> Result<Device> {
    match name {
        "cpu" => Ok(Device::Cpu),
        "cuda" => Device::new_cuda(index),
        "metal" => Device::new_metal(index),
        other => bail!("candle has no device {other}"),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_interface() -> u32 {
    1
}

/// That of the candle-onnx which is built in.
#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_version() -> *const c_char {
    static VERSION: LazyLock<CString> = LazyLock::new(|| {
        let entry = include_str!("../Cargo.lock").split("name = \"candle-onnx\"").nth(1);
        CString::new(entry.and_then(|rest| rest.split('"').nth(1)).unwrap_or(""))
            .unwrap_or_default()
    });
    VERSION.as_ptr()
}

/// The devices that are built in, separated by commas.
#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_devices() -> *const c_char {
    let list: &CStr = match (cfg!(feature = "metal"), cfg!(feature = "cuda")) {
        (true, true) => c"metal,cuda,cpu",
        (true, false) => c"metal,cpu",
        (false, true) => c"cuda,cpu",
        (false, false) => c"cpu",
    };
    list.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_probe(device: List<u8>, index: usize) -> *mut c_char {
    guarded(|| open_device(device.text()?, index).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_open(request: &Request, model: &mut *mut Model) -> *mut c_char {
    guarded(|| {
        let proto = match request.path.text()? {
            "" => ModelProto::decode(request.bytes.items()).map_err(Error::wrap)?,
            path => candle_onnx::read_file(path)?,
        };
        let device = open_device(request.device.text()?, request.index)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(request.threads);
        let threads = pool.build().map_err(Error::wrap)?;
        let graph = Loader::load(proto, Path::new(request.external_folder.text()?), &device)?;
        *model = Box::into_raw(Box::new(Model { graph, device, threads }));
        Ok(())
    })
}

/// Names each node that the model's device computes, and returns the most threads that do so.
#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_describe(
    model: &Model,
    count: Count,
    context: *mut c_void,
) -> usize {
    model.graph.for_each_operator(&mut |name| count(context, List::of(name.as_bytes())));
    // candle has one more pool, of the whole process, for large elementwise operations.
    let shared = unwinding(|| Ok(candle_core::utils::barrier_pool().n_workers() + 1));
    model.threads.current_num_threads().max(shared.unwrap_or(0))
}

/// Each of `outputs` has a name and the declared type. `receive` gets them in that order. Once
/// `stop` is set, no further node is computed.
#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_run(
    model: &Model,
    inputs: List<View>,
    outputs: List<View>,
    stop: Option<&AtomicBool>,
    receive: Receive,
    context: *mut c_void,
) -> *mut c_char {
    guarded(|| {
        let mut values = HashMap::new();
        for input in inputs.items() {
            let tensor = elements::import(input.dtype, input.shape.items(), input.bytes.items())?;
            values.insert(input.name.text()?.to_owned(), tensor.to_device(&model.device)?);
        }
        let results = model.threads.install(|| model.graph.run(values, &model.device, stop))?;
        for output in outputs.items() {
            let Some(tensor) = results.get(output.name.text()?) else { bail!("no such output") };
            let bytes = elements::export(output.dtype, tensor)?;
            let (name, shape) = (List::of(output.name.items()), List::of(tensor.dims()));
            receive(context, &View { name, dtype: output.dtype, shape, bytes: List::of(&bytes) });
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn whereon_candle_close(model: Option<Box<Model>>) {
    let _ = unwinding(|| {
        drop(model);
        Ok(())
    });
}

/// # Safety
/// `error` must be one that this library returned, and is freed once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whereon_candle_free(error: *mut c_char) {
    // SAFETY: as the caller promises.
    drop(unsafe { CString::from_raw(error) });
}
