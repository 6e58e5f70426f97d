#!/usr/bin/env bash
# Runs the three arms of one task, as docs/real-models.md plans them. The same command carries on after an interruption.
#   bench/real-model/experiment.sh CACHE_FOLDER FOLDER_OF_TASKS referral|traffic OUT_FOLDER
set -euo pipefail
[ $# -eq 4 ] || { echo "usage: $0 CACHE_FOLDER FOLDER_OF_TASKS referral|traffic OUT_FOLDER" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
case $3 in
  referral) task=referral_abuse_detection_v1 calls=8 ;;
  traffic) task=traffic_spoofing_detection calls=10 ;;
  *) echo "the tasks are referral and traffic" >&2; exit 2 ;;
esac
mkdir -p "$4"
export CALL_UNTIL=submit_decision TRANSCRIPT=$4/transcript.jsonl
rows=(--sop-bench "$2/$task" --python "$1/venv/bin/python" --skip 130 --limit 30 --max-calls "$calls")
"$here/run.sh" "$1" smollm3 eval "$here/$3/split.yaml" "${rows[@]}" --conditions pawl --out "$4/split"
"$here/run.sh" "$1" smollm3 eval "$here/$3/order.yaml" "${rows[@]}" --conditions item-loop,pawl --out "$4/order"
node "$here/compare.js" "$4/order/report.json" "$4/split/report.json"
