import { startTemporal } from "./temporal.js";

/** One server for all tests. Each test has a task queue of its own. */
export default async function setup(project) {
  const { address, stop } = await startTemporal();
  project.provide("temporal", address);
  return stop;
}
