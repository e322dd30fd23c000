// node embed.cjs FOLDER: embeds each JSON list of texts on standard input with transformers.js, and
// prints a line with the seconds that it took, and then the start of each vector.
const path = require("node:path");
const readline = require("node:readline");
const { env, pipeline } = require("@huggingface/transformers");

async function main(folder) {
  env.allowRemoteModels = false;
  env.localModelPath = path.dirname(folder);
  const embed = await pipeline("feature-extraction", path.basename(folder), { dtype: "fp32" });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const start = performance.now();
    const vectors = await embed(JSON.parse(line), { pooling: "mean", normalize: true });
    const seconds = (performance.now() - start) / 1000;
    console.log(seconds, vectors.tolist().flatMap((each) => each.slice(0, 8)).join(" "));
  }
}

main(process.argv[2]);
