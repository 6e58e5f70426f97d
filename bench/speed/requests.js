export { slowModel as default } from "./loop.js";
