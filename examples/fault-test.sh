#!/usr/bin/env bash
# A test of your own against a throwaway provider: page 2 fails once, and the connector must still end up with every row.
# It needs odp, node, curl and jq.
set -euo pipefail
connector=(node "$(dirname "$0")/odata-connector.mjs")
export ODP_WORK_DIR=$(mktemp -d)

# A free port and a database of its own, so that jobs can run side by side. The first line tells where it is.
exec 3< <(exec odp serve --lab --ephemeral --no-demo --port 0 --json --log-level error)
trap "kill $!; rm -r '$ODP_WORK_DIR'" EXIT
read -r started <&3
export ODP_URL=$(jq -r .url <<<"$started")
export ODP_SERVICE_URL=$ODP_URL/sap/opu/odata/sap/Z_ORDERS_SRV ODP_ENTITY_SET=EntityOfORDERS ODP_USER=ci ODP_PASSWORD=any

send() { curl -fsS -o /dev/null -X "$1" "$ODP_URL/v1/$2" -H 'Content-Type: application/json' -d "$3"; }

send PUT datasources/ORDERS '{"fields": [
  {"name": "VBELN", "type": "CHAR", "length": 10, "key": true},
  {"name": "NETWR", "type": "DEC", "length": 15, "decimals": 2}]}'
send POST lab/datasources/ORDERS/generate '{"seed": 1, "creates": 100}'
"${connector[@]}"

send POST lab/datasources/ORDERS/generate '{"seed": 2, "creates": 20, "updates": 30, "deletes": 10}'
send POST lab/faults '{"effect": {"kind": "page-size", "size": 25}}'
send POST lab/faults '{"match": {"page": 2}, "effect": {"kind": "status", "status": 503}, "times": 1}'
"${connector[@]}" 2>/dev/null || echo "The run failed, as arranged."
"${connector[@]}"

"${connector[@]}" rows | ODP_USER= odp verify ORDERS -
curl -fsS "$ODP_URL/v1/lab/journal?mode=init&page=1" | jq -e '.items | length == 1' >/dev/null
echo "Exactly one initial load."
