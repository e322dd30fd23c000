//! One node as candle-onnx evaluates it.

use std::collections::HashMap;

use candle_core::{Result, Tensor};
use candle_onnx::onnx::{GraphProto, ModelProto, NodeProto, ValueInfoProto};

use crate::mending::Call;

fn evaluate(Call { node, inputs }: Call) -> Result<HashMap<String, Tensor>> {
    let named = |name: &String| ValueInfoProto { name: name.clone(), ..Default::default() };
    let output = node.output.iter().filter(|name| !name.is_empty()).map(named).collect();
    let graph = GraphProto { node: vec![node], output, ..Default::default() };
    candle_onnx::simple_eval(&ModelProto { graph: Some(graph), ..Default::default() }, inputs)
}

/// candle-onnx has no list of its operators, but says so before it looks at a node's inputs.
pub fn is_known(node: &NodeProto) -> bool {
    let bare = NodeProto { op_type: node.op_type.clone(), ..Default::default() };
    let outcome = crate::unwinding(|| evaluate(Call { node: bare, inputs: HashMap::new() }));
    matches!(node.domain.as_str(), "" | "ai.onnx")
        && !outcome.is_err_and(|error| crate::words_of(&error).contains("unsupported op_type"))
}

pub fn run(
    node: &NodeProto,
    opset: i64,
    inputs: HashMap<String, Tensor>,
) -> Result<HashMap<String, Tensor>> {
    crate::unwinding(|| {
        let mut call = Call { node: node.clone(), inputs };
        call.mend(opset)?;
        evaluate(call)
    })
}
