//! ONNX's element types in candle's. candle-onnx computes with bool as u8, and with the integers
//! that it lacks as i64.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use candle_core::{DType, Device, Error, Result, Tensor, bail};
use candle_onnx::onnx::attribute_proto::AttributeType;
use candle_onnx::onnx::tensor_proto::{DataLocation, DataType};
use candle_onnx::onnx::{AttributeProto, TensorProto};

/// How a type's elements are stored, and what candle holds them as.
struct Layout {
    width: usize,
    signed: bool,
    held_as: DType,
}

fn layout_of(dtype: i32) -> Result<Layout> {
    let (width, signed, held_as) = match DataType::try_from(dtype) {
        Ok(DataType::Float) => (4, true, DType::F32),
        Ok(DataType::Double) => (8, true, DType::F64),
        Ok(DataType::Float16) => (2, true, DType::F16),
        Ok(DataType::Bfloat16) => (2, true, DType::BF16),
        Ok(DataType::Uint8 | DataType::Bool) => (1, false, DType::U8),
        Ok(DataType::Uint32) => (4, false, DType::U32),
        Ok(DataType::Int64) => (8, true, DType::I64),
        Ok(DataType::Int32) => (4, true, DType::I64),
        Ok(DataType::Int16) => (2, true, DType::I64),
        Ok(DataType::Int8) => (1, true, DType::I64),
        Ok(DataType::Uint16) => (2, false, DType::I64),
        Ok(other) => bail!("candle does not support {}", other.as_str_name().to_lowercase()),
        Err(_) => bail!("candle does not support ONNX type {dtype}"),
    };
    Ok(Layout { width, signed, held_as })
}

pub fn check(dtype: i32) -> Result<()> {
    layout_of(dtype).map(drop)
}

pub fn import(dtype: i32, shape: &[usize], bytes: &[u8]) -> Result<Tensor> {
    let Layout { width, signed, held_as } = layout_of(dtype)?;
    if shape.iter().try_fold(width, |size, &each| size.checked_mul(each)) != Some(bytes.len()) {
        bail!("a tensor of shape {shape:?} has {} bytes", bytes.len());
    }
    if width == held_as.size_in_bytes() {
        return Tensor::from_raw_buffer(bytes, held_as, shape, &Device::Cpu);
    }
    let widen = |element: &[u8]| {
        let mut all = [if signed && element[width - 1] >= 0x80 { 0xff } else { 0 }; 8];
        all[..width].copy_from_slice(element);
        i64::from_le_bytes(all)
    };
    Tensor::from_vec(bytes.chunks_exact(width).map(widen).collect(), shape, &Device::Cpu)
}

pub fn export(dtype: i32, tensor: &Tensor) -> Result<Vec<u8>> {
    let Layout { width, held_as, .. } = layout_of(dtype)?;
    let mut bytes = Vec::with_capacity(tensor.elem_count() * held_as.size_in_bytes());
    if tensor.elem_count() != 0 {
        tensor.to_device(&Device::Cpu)?.to_dtype(held_as)?.write_bytes(&mut bytes)?;
    }
    if dtype == DataType::Bool as i32 {
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    if width == held_as.size_in_bytes() {
        return Ok(bytes);
    }
    Ok(bytes.chunks_exact(8).flat_map(|wide| &wide[..width]).copied().collect())
}

// whereon has checked that the file lies in the model's folder and is long enough.
fn read_external(proto: &TensorProto, folder: &Path, size: usize) -> Result<Vec<u8>> {
    let entry = |key: &str| proto.external_data.iter().rfind(|e| e.key == key).map(|e| &e.value);
    let offset = entry("offset").map_or(Ok(0), |text| text.parse()).map_err(Error::wrap)?;
    let mut file = File::open(folder.join(entry("location").map_or("", String::as_str)))?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.take(size as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A weight, from whichever field holds its values.
pub fn decode(mut proto: TensorProto, folder: &Path) -> Result<Tensor> {
    let width = layout_of(proto.data_type)?.width;
    let shape: Vec<usize> = proto.dims.iter().map(|&size| size as usize).collect();
    let mut bytes = std::mem::take(&mut proto.raw_data);
    if proto.data_location == DataLocation::External as i32 {
        bytes = read_external(&proto, folder, shape.iter().product::<usize>() * width)?;
    }
    bytes.extend(proto.float_data.iter().flat_map(|value| value.to_le_bytes()));
    bytes.extend(proto.double_data.iter().flat_map(|value| value.to_le_bytes()));
    let integers = (proto.int32_data.iter().map(|&value| i64::from(value)))
        .chain(proto.int64_data.iter().copied())
        .chain(proto.uint64_data.iter().map(|&value| value as i64));
    bytes.extend(integers.flat_map(|value| value.to_le_bytes().into_iter().take(width)));
    import(proto.data_type, &shape, &bytes)
}

/// The numbers of an attribute that is no tensor.
pub fn numbers_of(attribute: &AttributeProto) -> Result<Tensor> {
    match attribute.r#type() {
        AttributeType::Float => Tensor::new(attribute.f, &Device::Cpu),
        AttributeType::Int => Tensor::new(attribute.i, &Device::Cpu),
        AttributeType::Floats => Tensor::new(attribute.floats.as_slice(), &Device::Cpu),
        AttributeType::Ints => Tensor::new(attribute.ints.as_slice(), &Device::Cpu),
        _ => bail!("candle cannot store the attribute {}", attribute.name),
    }
}
