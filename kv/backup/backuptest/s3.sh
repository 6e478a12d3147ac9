#!/usr/bin/env bash
# Runs a command with a SeaweedFS S3 server on loopback, and VARO_TEST_S3 set to
# a bucket there. `make test-s3` runs it. The server takes ports from S3_PORT to
# S3_PORT + 3, and each of those plus 10000.
set -euo pipefail
port=${S3_PORT:-18333}
export AWS_ACCESS_KEY_ID=varo AWS_SECRET_ACCESS_KEY=$RANDOM$RANDOM$RANDOM$RANDOM AWS_REGION=us-east-1
export AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL_S3=http://127.0.0.1:$port
export VARO_TEST_S3=$AWS_ENDPOINT_URL_S3/varo
unset AWS_SESSION_TOKEN

work=$(mktemp -d)
(cd "$work" && exec weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
  -master.volumeSizeLimitMB=1024 -volume.max=100 -master.port=$((port + 1)) -volume.port=$((port + 2)) \
  -filer.port=$((port + 3)) -s3 -s3.port="$port" -s3.port.iceberg=0) &>"$work/log" &
server=$!
# SIGTERM would take half a minute.
trap 'kill -KILL $server; wait $server 2>/dev/null || true; rm -rf "$work"' EXIT

put() {
  curl --silent --fail --max-time 30 --noproxy '*' --output /dev/null --request PUT --aws-sigv4 aws:amz:$AWS_REGION:s3 \
    --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
}
for _ in {1..240}; do
  put "$VARO_TEST_S3" || true
  # A new server takes one object, and then stalls for seconds to add volumes.
  if put --data ready "$VARO_TEST_S3/first" && put --data ready "$VARO_TEST_S3/second"; then
    "$@"
    exit
  fi
  sleep 0.25
done
tail "$work/log" >&2
exit 1
