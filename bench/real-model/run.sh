#!/usr/bin/env bash
# Serves an open-weights model on loopback, and runs a command of Pawl on it. It needs Python 3 and `npm run build`.
#   bench/real-model/run.sh CACHE_FOLDER granite|smollm3 run|eval [arguments]
# THREADS and TRANSCRIPT change the set-up. CALL_UNTIL=TOOL makes every reply a call until that tool has been called.
set -euo pipefail
[ $# -ge 3 ] || { echo "usage: $0 CACHE_FOLDER granite|smollm3 run|eval [arguments]" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cache=$(cd "$1" && pwd)
# Each temperature is the one in the model's own generation_config.json.
case $2 in
  granite) model=ibm-granite/granite-4.0-350m quantisation=Q8_0 temperature=0 ;;
  smollm3) model=HuggingFaceTB/SmolLM3-3B quantisation=Q4_0 temperature=0.6 ;;
  *) echo "the models are granite and smollm3" >&2; exit 2 ;;
esac
command=$3
shift 3
weights=$cache/${model##*/}-$quantisation.gguf

if [ ! -f "$weights" ]; then
  python3 -m venv "$cache/venv"
  # SOP-Bench's tools need pandas.
  "$cache/venv/bin/pip" install --quiet gguf==0.19.0 huggingface_hub==2.8.0 pandas==3.1.2
  "$cache/venv/bin/python" "$here/convert.py" "$model" "$cache/${model##*/}" "$quantisation" "$weights.part"
  mv "$weights.part" "$weights"
fi
# This build of llama.cpp picks its kernels for the CPU. The optional packages are for GPUs, and are large.
if [ ! -d "$cache/node_modules/node-llama-cpp" ]; then
  platform=$(node -p '`${process.platform}-${process.arch}`.replace("darwin", "mac").replace(/mac-arm64/, "$&-metal")')
  npm install --prefix "$cache" --ignore-scripts --omit=optional --silent \
    node-llama-cpp@3.22.3 "@node-llama-cpp/$platform@3.22.3" @huggingface/jinja@0.5.13
fi

transcript=${TRANSCRIPT:-$cache/transcript.jsonl}
exec 3< <(TEMPERATURE=$temperature exec node "$here/server.js" "$cache" "$weights" "$transcript")
server=$!
trap 'kill "$server"' EXIT
read -r url <&3
# The server's window is 6,144 tokens.
node "$here/../../dist/cli/main.js" "$command" --agent "llama.cpp/${model##*/}" --base-url "$url" --context-tokens 5000 "$@"
