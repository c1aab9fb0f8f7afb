// Compiles each WGSL file with Tint.
import { readFileSync } from "node:fs";
import { create } from "webgpu";

const gpu = create(["backend=null"]);
const device = await (await gpu.requestAdapter()).requestDevice();
for (const file of process.argv.slice(2)) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: readFileSync(file, "utf8") });
  device.createComputePipeline({ layout: "auto", compute: { module } });
  const error = await device.popErrorScope();
  console.log(`${file}: ${error?.message ?? "compiled"}`);
}
device.destroy();
// Dawn would keep the process alive.
process.exit();
