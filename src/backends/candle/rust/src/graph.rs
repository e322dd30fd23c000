//! A graph that is run node by node. Given a whole graph, candle-onnx decodes the weights in each
//! run, keeps every value to the end, and leaves constants on the CPU whatever the device.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use candle_core::{Device, Error, Result, Tensor, bail};
use candle_onnx::onnx::{GraphProto, ModelProto, NodeProto, ValueInfoProto, type_proto};

use crate::{elements, operators, words_of};

type Values = HashMap<String, Tensor>;

enum Work {
    Operator { node: Box<NodeProto>, opset: i64 },
    If { then: Box<Graph>, otherwise: Box<Graph> },
}

struct Step {
    work: Work,
    operator: String,
    name: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
    /// The values that no later step reads.
    releases: Vec<String>,
}

pub struct Graph {
    weights: Values,
    steps: Vec<Step>,
    outputs: Vec<String>,
}

struct Scope<'a> {
    values: Values,
    weights: &'a Values,
    outer: Option<&'a Scope<'a>>,
    stop: Option<&'a AtomicBool>,
}

impl Scope<'_> {
    fn get(&self, name: &str) -> Result<Tensor> {
        match (self.values.get(name).or_else(|| self.weights.get(name)), self.outer) {
            (Some(tensor), _) => Ok(tensor.clone()),
            (None, Some(outer)) => outer.get(name),
            (None, None) => bail!("no node produces the value {name}"),
        }
    }
}

impl Step {
    /// What it reads, in its branches too.
    fn reads(&self) -> Vec<String> {
        let mut names = self.inputs.clone();
        if let Work::If { then, otherwise } = &self.work {
            for branch in [then, otherwise] {
                names.extend(branch.steps.iter().flat_map(Step::reads));
                names.extend(branch.outputs.iter().cloned());
            }
        }
        names
    }

    fn run(&self, scope: &Scope, device: &Device) -> Result<Values> {
        match &self.work {
            Work::Operator { node, opset } => {
                let inputs = self.inputs.iter().map(|name| Ok((name.clone(), scope.get(name)?)));
                operators::run(node, *opset, inputs.collect::<Result<_>>()?)
            }
            Work::If { then, otherwise } => {
                let condition = scope.get(&self.inputs[0])?.flatten_all()?.to_vec1::<u8>()?;
                let branch = if condition.iter().any(|&each| each != 0) { then } else { otherwise };
                let results = branch.run_within(Some(scope), Values::new(), device, scope.stop)?;
                Ok(self.outputs.iter().cloned().zip(results).collect())
            }
        }
    }
}

impl Graph {
    pub fn run(
        &self,
        inputs: Values,
        device: &Device,
        stop: Option<&AtomicBool>,
    ) -> Result<Values> {
        Ok(self.outputs.iter().cloned().zip(self.run_within(None, inputs, device, stop)?).collect())
    }

    fn run_within(
        &self,
        outer: Option<&Scope>,
        values: Values,
        device: &Device,
        stop: Option<&AtomicBool>,
    ) -> Result<Vec<Tensor>> {
        let mut scope = Scope { values, weights: &self.weights, outer, stop };
        for step in &self.steps {
            if stop.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                bail!("the run was stopped")
            }
            let in_step = |error| {
                Error::Msg(format!("{} '{}': {}", step.operator, step.name, words_of(&error)))
            };
            for (name, tensor) in step.run(&scope, device).map_err(in_step)? {
                scope.values.insert(name, tensor.to_device(device)?);
            }
            for name in &step.releases {
                scope.values.remove(name);
            }
        }
        self.outputs.iter().map(|name| scope.get(name)).collect()
    }

    pub fn for_each_operator(&self, visit: &mut dyn FnMut(&str)) {
        for step in &self.steps {
            visit(&step.operator);
            if let Work::If { then, otherwise } = &step.work {
                then.for_each_operator(visit);
                otherwise.for_each_operator(visit);
            }
        }
    }
}

pub struct Loader<'a> {
    folder: &'a Path,
    device: &'a Device,
    opset: i64,
}

fn add_unknown(graph: &GraphProto, seen: &mut HashSet<String>, unknown: &mut BTreeSet<String>) {
    for node in &graph.node {
        let name = format!("{}.{}", node.domain, node.op_type).trim_start_matches('.').to_owned();
        if seen.insert(name.clone()) && !operators::is_known(node) {
            unknown.insert(name);
        }
        for inner in node.attribute.iter().filter_map(|attribute| attribute.g.as_ref()) {
            add_unknown(inner, seen, unknown);
        }
    }
}

fn check_type(value: &ValueInfoProto) -> Result<()> {
    match value.r#type.as_ref().and_then(|each| each.value.as_ref()) {
        Some(type_proto::Value::TensorType(tensor)) => elements::check(tensor.elem_type),
        _ => bail!("candle supports only tensors, and {} is not a tensor", value.name),
    }
}

impl Loader<'_> {
    pub fn load(model: ModelProto, folder: &Path, device: &Device) -> Result<Graph> {
        let Some(graph) = model.graph else { bail!("the model has no graph") };
        let mut unknown = BTreeSet::new();
        add_unknown(&graph, &mut HashSet::new(), &mut unknown);
        if !unknown.is_empty() {
            bail!("candle lacks the operators {}", Vec::from_iter(unknown).join(", "));
        }
        graph.input.iter().chain(&graph.output).try_for_each(check_type)?;
        let own = model.opset_import.iter().find(|set| matches!(&*set.domain, "" | "ai.onnx"));
        Loader { folder, device, opset: own.map_or(0, |set| set.version) }.graph(graph)
    }

    fn graph(&self, proto: GraphProto) -> Result<Graph> {
        let mut weights = Values::new();
        for tensor in proto.initializer {
            let name = tensor.name.clone();
            weights.insert(name, elements::decode(tensor, self.folder)?.to_device(self.device)?);
        }
        let mut steps = Vec::new();
        for mut node in proto.node {
            if node.op_type != "Constant" {
                steps.push(self.step(node)?);
                continue;
            }
            let mut value = node.attribute.remove(0);
            let tensor = match value.t.take() {
                Some(tensor) => elements::decode(tensor, self.folder)?,
                None => elements::numbers_of(&value)?,
            };
            weights.insert(node.output.remove(0), tensor.to_device(self.device)?);
        }
        let outputs: Vec<String> = proto.output.into_iter().map(|value| value.name).collect();
        let mut read_later: HashSet<String> = outputs.iter().cloned().collect();
        for step in steps.iter_mut().rev() {
            step.releases = step.reads();
            step.releases.retain(|name| read_later.insert(name.clone()));
        }
        Ok(Graph { weights, steps, outputs })
    }

    fn step(&self, mut node: NodeProto) -> Result<Step> {
        let inputs = node.input.iter().filter(|name| !name.is_empty()).cloned().collect();
        let (operator, name, outputs) =
            (node.op_type.clone(), node.name.clone(), node.output.clone());
        let work = if operator == "If" {
            let mut branch = |key: &str| {
                let found = node.attribute.iter_mut().find(|each| each.name == key);
                let Some(graph) = found.and_then(|each| each.g.take()) else {
                    bail!("If has no {key}")
                };
                self.graph(graph).map(Box::new)
            };
            Work::If { then: branch("then_branch")?, otherwise: branch("else_branch")? }
        } else {
            Work::Operator { node: Box::new(node), opset: self.opset }
        };
        Ok(Step { work, operator, name, inputs, outputs, releases: Vec::new() })
    }
}
