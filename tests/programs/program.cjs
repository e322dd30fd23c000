// node program.cjs MODEL path|buffer plain|outputs [PROVIDER]
const fs = require("node:fs");
const ort = require("onnxruntime-node");

async function main(model, load, run, provider = "cpu") {
  const source = load === "buffer" ? fs.readFileSync(model) : model;
  const session = await ort.InferenceSession.create(source, { executionProviders: [provider] });
  console.log("#", JSON.stringify([session.inputMetadata, session.outputMetadata]));
  const x = new ort.Tensor("float32", [1, -2, 3, 4, 0, 1, 0, 2], [2, 4]);
  const fetches = run === "outputs" ? { y: new ort.Tensor(new Float32Array(6), [2, 3]) } : ["y"];
  console.log((await session.run({ x }, fetches, { tag: "mine" })).y.data.join(" "));
  await session.run({ x: x.reshape([4, 2]) }).catch((error) => {
    console.log("#", error.message.includes("invalid dimensions"));
  });
  await session.release();
}

main(...process.argv.slice(2));
