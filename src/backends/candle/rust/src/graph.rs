//! A graph that is run node by node. Given a whole graph, candle-onnx decodes the weights in each
//! run, keeps every value to the end, and leaves constants on the CPU whatever the device.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use candle_core::{Device, Error, Result, Tensor, bail};
use candle_onnx::onnx::{GraphProto, ModelProto, NodeProto, ValueInfoProto, type_proto};

use crate::{elements, operators, words_of};

type Values = HashMap<String, Tensor>;

struct Step {
    node: NodeProto,
    /// Those of an If: then, and else.
    branches: Vec<Graph>,
    /// The values that no later step reads.
    releases: Vec<String>,
}

pub struct Graph {
    weights: Values,
    steps: Vec<Step>,
    outputs: Vec<String>,
    opset: i64,
}

struct Scope<'a> {
    values: Values,
    weights: &'a Values,
    outer: Option<&'a Scope<'a>>,
    device: &'a Device,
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
    fn inputs(&self) -> impl Iterator<Item = &String> {
        self.node.input.iter().filter(|name| !name.is_empty())
    }

    /// What it reads, in its branches too.
    fn reads(&self) -> Vec<String> {
        let mut names: Vec<String> = self.inputs().cloned().collect();
        for branch in &self.branches {
            names.extend(branch.steps.iter().flat_map(Step::reads));
            names.extend(branch.outputs.iter().cloned());
        }
        names
    }

    fn run(&self, scope: &Scope, opset: i64) -> Result<Values> {
        let [then, otherwise] = &self.branches[..] else {
            let inputs = self.inputs().map(|name| Ok((name.clone(), scope.get(name)?)));
            return operators::run(&self.node, opset, inputs.collect::<Result<_>>()?);
        };
        let condition = scope.get(&self.node.input[0])?.flatten_all()?.to_vec1::<u8>()?;
        let branch = if condition.iter().any(|&each| each != 0) { then } else { otherwise };
        let (values, weights) = (Values::new(), &branch.weights);
        let results = branch.run_in(Scope { values, weights, outer: Some(scope), ..*scope })?;
        Ok(self.node.output.iter().cloned().zip(results).collect())
    }
}

impl Graph {
    pub fn run(
        &self,
        inputs: Values,
        device: &Device,
        stop: Option<&AtomicBool>,
    ) -> Result<Values> {
        let scope = Scope { values: inputs, weights: &self.weights, outer: None, device, stop };
        Ok(self.outputs.iter().cloned().zip(self.run_in(scope)?).collect())
    }

    fn run_in(&self, mut scope: Scope) -> Result<Vec<Tensor>> {
        for step in &self.steps {
            if scope.stop.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                bail!("the run was stopped")
            }
            let NodeProto { op_type, name, .. } = &step.node;
            let in_step = |error| Error::Msg(format!("{op_type} '{name}': {}", words_of(&error)));
            for (name, tensor) in step.run(&scope, self.opset).map_err(in_step)? {
                scope.values.insert(name, tensor.to_device(scope.device)?);
            }
            for name in &step.releases {
                scope.values.remove(name);
            }
        }
        self.outputs.iter().map(|name| scope.get(name)).collect()
    }

    pub fn for_each_operator(&self, visit: &mut dyn FnMut(&str)) {
        for step in &self.steps {
            visit(&step.node.op_type);
            step.branches.iter().for_each(|branch| branch.for_each_operator(visit));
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
        Ok(Graph { weights, steps, outputs, opset: self.opset })
    }

    fn step(&self, mut node: NodeProto) -> Result<Step> {
        let mut branches = Vec::new();
        if node.op_type == "If" {
            for key in ["then_branch", "else_branch"] {
                let found = node.attribute.iter_mut().find(|each| each.name == key);
                let Some(graph) = found.and_then(|each| each.g.take()) else {
                    bail!("If has no {key}")
                };
                branches.push(self.graph(graph)?);
            }
        }
        Ok(Step { node, branches, releases: Vec::new() })
    }
}
