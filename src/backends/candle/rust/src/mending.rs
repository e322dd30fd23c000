//! candle-onnx passes over some attributes and inputs in silence, and then computes something else.
//! Such a node is restated in a form that it does compute, or else refused.

use std::collections::HashMap;

use candle_core::{DType, Device, Result, Tensor, bail};
use candle_onnx::onnx::attribute_proto::AttributeType;
use candle_onnx::onnx::{AttributeProto, NodeProto};

use crate::elements::numbers_of;

/// Older opsets give these as attributes: the operator, the attribute, and the input in its place.
const BECAME_INPUTS: &[(&str, &str, usize)] = &[
    ("Clip", "min", 1),
    ("Clip", "max", 2),
    ("Pad", "pads", 1),
    ("Pad", "value", 2),
    ("Slice", "starts", 1),
    ("Slice", "ends", 2),
    ("Slice", "axes", 3),
    ("Split", "split", 1),
    ("Squeeze", "axes", 1),
];

fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|each| each.name == name)
}

fn integer(node: &NodeProto, name: &str) -> Option<i64> {
    attribute(node, name).map(|each| each.i)
}

/// One run of a node.
pub struct Call {
    pub node: NodeProto,
    pub inputs: HashMap<String, Tensor>,
}

impl Call {
    fn input(&self, index: usize) -> Option<&Tensor> {
        self.inputs.get(self.node.input.get(index)?)
    }

    fn integers_in(&self, index: usize) -> Result<Option<Vec<i64>>> {
        self.input(index)
            .map(|each| each.flatten_all()?.to_dtype(DType::I64)?.to_vec1())
            .transpose()
    }

    fn set_input(&mut self, index: usize, tensor: Tensor) -> Result<()> {
        let device = self.input(0).map_or(Device::Cpu, |first| first.device().clone());
        self.node.input.resize(self.node.input.len().max(index + 1), String::new());
        self.node.input[index] = format!("\0{index}");
        self.inputs.insert(self.node.input[index].clone(), tensor.to_device(&device)?);
        Ok(())
    }

    fn take_attribute(&mut self, name: &str) -> Option<AttributeProto> {
        let at = self.node.attribute.iter().position(|each| each.name == name)?;
        Some(self.node.attribute.remove(at))
    }

    fn set_attribute(&mut self, name: &str, kind: AttributeType, i: i64, ints: Vec<i64>) {
        self.take_attribute(name);
        let (name, r#type) = (name.to_owned(), kind.into());
        self.node.attribute.push(AttributeProto { name, r#type, i, ints, ..Default::default() });
    }

    /// Names the axes outright, where this reduction looks for them.
    fn mend_reduction(&mut self, rank: i64) -> Result<()> {
        let given = self.take_attribute("axes").map(|each| each.ints);
        let mut axes = given.or(self.integers_in(1)?).unwrap_or_default();
        if axes.is_empty() {
            if integer(&self.node, "noop_with_empty_axes") == Some(1) {
                bail!("candle lacks noop_with_empty_axes");
            }
            axes = (0..rank).collect();
        }
        axes.iter_mut().filter(|axis| **axis < 0).for_each(|axis| *axis += rank);
        self.set_input(1, Tensor::new(axes.as_slice(), &Device::Cpu)?)?;
        self.set_attribute("axes", AttributeType::Ints, 0, axes);
        Ok(())
    }

    fn mend_split(&mut self, dims: &[usize]) -> Result<()> {
        let axis = integer(&self.node, "axis").unwrap_or(0).rem_euclid(dims.len() as i64);
        let (size, parts) = (dims[axis as usize], self.node.output.len());
        let most = size.div_ceil(parts);
        let sizes = (0..parts).map(|part| most.min(size.saturating_sub(part * most)) as i64);
        self.set_input(1, Tensor::from_iter(sizes, &Device::Cpu)?)
    }

    pub fn mend(&mut self, opset: i64) -> Result<()> {
        let operator = self.node.op_type.clone();
        for &(_, name, index) in BECAME_INPUTS.iter().filter(|entry| entry.0 == operator) {
            if let Some(old) = self.take_attribute(name) {
                self.set_input(index, numbers_of(&old)?)?;
            }
        }
        let dims = self.input(0).map_or(Vec::new(), |first| first.dims().to_vec());
        let rank = dims.len() as i64;
        let axis = integer(&self.node, "axis").unwrap_or(1);
        let lacks = |name| attribute(&self.node, name).is_none();
        match operator.as_str() {
            "AveragePool" | "MaxPool" if lacks("strides") => {
                self.set_attribute("strides", AttributeType::Ints, 0, vec![1; dims.len() - 2]);
            }
            "Flatten" if axis < 0 => {
                self.set_attribute("axis", AttributeType::Int, axis + rank, vec![])
            }
            "Transpose" if lacks("perm") => {
                self.set_attribute("perm", AttributeType::Ints, 0, (0..rank).rev().collect());
            }
            "Split" if self.input(1).is_none() => self.mend_split(&dims)?,
            "ReduceL2" | "ReduceMean" | "ReduceSum" => self.mend_reduction(rank)?,
            "Pad" if self.integers_in(1)?.is_some_and(|pads| pads.iter().any(|&pad| pad < 0)) => {
                bail!("candle lacks negative pads")
            }
            "Softmax" | "LogSoftmax" if opset < 13 && axis != -1 && axis + 1 != rank => {
                bail!("before opset 13, candle computes it over the last axis only")
            }
            _ => {}
        }
        Ok(())
    }
}
