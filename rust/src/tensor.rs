use std::{borrow::Cow, ffi::CStr, fmt, marker::PhantomData, rc::Rc};

use ndarray::{ArrayBase, ArrayView, ArrayViewD, ArrayViewMut, Data, Dimension};

use crate::{Error, ErrorCode, Result, ffi};

const STRING: i32 = 8;
const BOOL: i32 = 9;

mod sealed {
    pub trait Typed {
        /// ONNX's number for it.
        const DTYPE: i32;
    }
}

/// A type that tensors hold. With the feature `half`, these include `f16` and `bf16`.
pub trait Element: sealed::Typed + Copy + 'static {}

macro_rules! elements {
    ($($type:ty = $number:expr),*) => {$(
        impl sealed::Typed for $type { const DTYPE: i32 = $number; }
        impl Element for $type {}
    )*};
}

elements!(
    f32 = 1,
    u8 = 2,
    i8 = 3,
    u16 = 4,
    i16 = 5,
    i32 = 6,
    i64 = 7,
    bool = BOOL,
    f64 = 11,
    u32 = 12,
    u64 = 13
);
#[cfg(feature = "half")]
elements!(half::f16 = 10, half::bf16 = 16);

/// Where a tensor's memory is, numbered as DLPack's `DLDevice` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Location {
    /// 1 is the CPU, 2 CUDA, 10 ROCm, 15 WebGPU and 12 any other.
    pub device_type: i32,
    /// Which of those devices.
    pub id: i32,
}

impl Location {
    /// Ordinary memory.
    pub const CPU: Self = Self { device_type: 1, id: 0 };
}

/// An input of a run: an `ndarray` array or view, [texts](Input::texts), or an earlier [`Output`].
/// An array in row-major order is read in place.
pub struct Input<'a> {
    /// A run gives it its name.
    pub(crate) tensor: ffi::Tensor,
    pub(crate) location: Location,
    /// What `tensor` points to, if the caller has no such memory.
    _shape: Cow<'a, [i64]>,
    _own: Option<Rc<dyn std::any::Any>>,
}

impl<'a> Input<'a> {
    fn over<T>(dtype: i32, shape: &[usize], items: *const [T]) -> Self {
        let shape: Vec<_> = shape.iter().map(|&size| size as i64).collect();
        let tensor = ffi::Tensor {
            name: std::ptr::null(),
            dtype,
            rank: shape.len(),
            shape: shape.as_ptr(),
            data: items.cast_mut().cast(),
            size_bytes: items.len() * size_of::<T>(),
        };
        Self { tensor, location: Location::CPU, _shape: shape.into(), _own: None }
    }

    fn owning<T: 'static>(dtype: i32, shape: &[usize], items: Vec<T>) -> Self {
        let items = Rc::new(items);
        Self { _own: Some(items.clone()), ..Self::over(dtype, shape, items.as_slice()) }
    }

    /// A tensor of strings.
    pub fn texts<D: Dimension>(texts: ArrayView<'a, impl AsRef<str>, D>) -> Self {
        let elements = texts
            .iter()
            .map(AsRef::as_ref)
            .map(|text: &str| ffi::TextElement { data: text.as_ptr(), size: text.len() });
        Self::owning(STRING, texts.shape(), elements.collect())
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Input<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        match view.to_slice() {
            Some(items) => Self::over(T::DTYPE, view.shape(), items),
            None => Self::owning(T::DTYPE, view.shape(), view.iter().copied().collect()),
        }
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for Input<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a> From<Output<'a>> for Input<'a> {
    fn from(output: Output<'a>) -> Self {
        let Output { tensor: &tensor, location } = output;
        Self { tensor, location, _shape: output.shape().into(), _own: None }
    }
}

/// The caller's memory, for a run to write an output into.
pub struct Buffer<'a>(pub(crate) Input<'a>, PhantomData<&'a mut [u8]>);

impl<'a> Buffer<'a> {
    /// The view must be in row-major order, and have the output's type and shape. A `bool` is
    /// refused, since a model may write any byte into one.
    pub fn new<T: Element, D: Dimension>(view: ArrayViewMut<'a, T, D>) -> Result<Self> {
        let shape = view.shape().to_vec();
        let items = view.into_slice().filter(|_| T::DTYPE != BOOL);
        let items = items.ok_or_else(|| {
            Error::new(ErrorCode::Input, "a buffer must be numbers in row-major order")
        })?;
        Ok(Self(Input::over(T::DTYPE, &shape, std::ptr::from_mut(items)), PhantomData))
    }
}

/// A run's outputs, in the runtime's own memory. They may outlive the session.
pub struct Outputs(pub(crate) ffi::Shared);

impl Outputs {
    /// Each of them, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Output<'_>> {
        // SAFETY: the handle lives as long as `self`, and so does the tensor at each of its indices.
        unsafe {
            (0..ffi::whereon_outputs_count(self.0.0)).map(|index| Output {
                tensor: &*ffi::whereon_outputs_at(self.0.0, index),
                location: ffi::whereon_outputs_location(self.0.0, index),
            })
        }
    }

    /// The one of this name.
    pub fn get(&self, name: &str) -> Result<Output<'_>> {
        self.iter().find(|output| output.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|output| output.name()).collect();
            Error::new(ErrorCode::Input, format!("there is no output {name:?}, only {names:?}"))
        })
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.iter().map(|output| (output.name(), output.shape()))).finish()
    }
}

/// One output.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    tensor: &'a ffi::Tensor,
    location: Location,
}

impl<'a> Output<'a> {
    /// Empty for an item of a sequence or map.
    pub fn name(&self) -> Cow<'a, str> {
        // SAFETY: each of whereon's tensors has a name that lives as long as itself.
        unsafe { CStr::from_ptr(self.tensor.name) }.to_string_lossy()
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &'a [i64] {
        // SAFETY: as for the name.
        unsafe { ffi::slice(self.tensor.shape, self.tensor.rank) }
    }

    /// Where its memory is.
    pub fn location(&self) -> Location {
        self.location
    }

    /// Its elements, which must be of the type `T`, and on the CPU.
    pub fn view<T: Element>(&self) -> Result<ArrayViewD<'a, T>> {
        self.expect(
            self.tensor.dtype == T::DTYPE && self.tensor.data.cast::<T>().is_aligned(),
            std::any::type_name::<T>(),
        )?;
        // SAFETY: it is a tensor of `T` on the CPU, and a `bool` is checked before it is read as one.
        let items = unsafe {
            self.expect(
                T::DTYPE != BOOL || self.data::<u8>().iter().all(|byte| *byte <= 1),
                "valid bool",
            )?;
            self.data::<T>()
        };
        let shape: Vec<_> = self.shape().iter().map(|&size| size as usize).collect();
        ArrayViewD::from_shape(shape, items).map_err(|error| {
            Error::new(ErrorCode::Output, "an output has a wrong size").because(error)
        })
    }

    /// The elements of a tensor of strings, in row-major order.
    pub fn texts(&self) -> Result<Vec<Cow<'a, str>>> {
        self.expect(self.tensor.dtype == STRING, "strings")?;
        // SAFETY: these are what a tensor of strings holds.
        let texts = unsafe {
            self.data::<ffi::TextElement>().iter().map(|text| ffi::slice(text.data, text.size))
        };
        Ok(texts.map(String::from_utf8_lossy).collect())
    }

    /// A sequence's items, or a map's keys and its values.
    pub fn items(&self) -> Result<Vec<Output<'a>>> {
        self.expect(self.tensor.dtype < 0, "further values")?;
        // SAFETY: these are what a sequence or a map holds.
        Ok(unsafe { self.data() }
            .iter()
            .map(|tensor| Output { tensor, location: Location::CPU })
            .collect())
    }

    unsafe fn data<T>(&self) -> &'a [T] {
        // SAFETY: the caller has checked the type and the location.
        unsafe { ffi::slice(self.tensor.data.cast(), self.tensor.size_bytes / size_of::<T>()) }
    }

    fn expect(&self, has_the_type: bool, what: &str) -> Result<()> {
        let problem = match (self.location == Location::CPU, has_the_type) {
            (true, true) => return Ok(()),
            (true, false) => format!("does not hold {what}"),
            (false, _) => "is in a device's memory".into(),
        };
        Err(Error::new(ErrorCode::Input, format!("the output {:?} {problem}", self.name())))
    }
}
