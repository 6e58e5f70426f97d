#!/usr/bin/env bash
# Sets up a small open-weights model on loopback, and runs `pawl eval` on it. It needs Python 3 and `npm run build`.
#   bench/real-model/run.sh CACHE_FOLDER [arguments of pawl eval]
# MODEL (a SmolLM2-Instruct repository), QUANTISATION (Q4_0 or Q8_0) and THREADS change the set-up.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 CACHE_FOLDER [arguments of pawl eval]" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cache=$(cd "$1" && pwd)
shift
model=${MODEL:-HuggingFaceTB/SmolLM2-360M-Instruct}
quantisation=${QUANTISATION:-Q4_0}
weights=$cache/${model##*/}-$quantisation.gguf

if [ ! -f "$weights" ]; then
  python3 -m venv "$cache/venv"
  "$cache/venv/bin/pip" install --quiet gguf==0.19.0 huggingface_hub==2.8.0
  "$cache/venv/bin/python" "$here/convert.py" "$model" "$cache/${model##*/}" "$quantisation" "$weights.part"
  mv "$weights.part" "$weights"
fi
# This build of llama.cpp picks its kernels for the CPU. The optional packages are for GPUs, and are large.
if [ ! -d "$cache/node_modules/node-llama-cpp" ]; then
  platform=$(node -p '`${process.platform}-${process.arch}`.replace("darwin", "mac").replace(/mac-arm64/, "$&-metal")')
  npm install --prefix "$cache" --ignore-scripts --omit=optional --silent \
    node-llama-cpp@3.22.3 "@node-llama-cpp/$platform@3.22.3"
fi

exec 3< <(exec node "$here/server.js" "$cache" "$weights" "${TRANSCRIPT:-$cache/transcript.jsonl}")
server=$!
trap 'kill "$server"' EXIT
read -r url <&3
# The model's window is 8,192 tokens.
node "$here/../../dist/cli/main.js" eval --agent "openai-compatible/$(basename "$weights" .gguf)" --base-url "$url" \
  --context-tokens 6000 "$@"
