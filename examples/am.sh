#!/bin/bash
# An ApplicationMaster in curl and jq. It asks for containers on different hosts, prints where they
# went, and finishes. docs/json-am.md describes the calls.
#
#   examples/am.sh build/demo/ready.json [COUNT]
#   examples/am.sh http://127.0.0.1:8149 "$HADOOP_TOKEN_FILE_LOCATION" [COUNT]
set -euo pipefail

# call ROUTE < BODY. The token stays out of the arguments, which other users of a node can read.
# A repeated call is safe, so curl may try again.
call() {
    local reply
    reply=$(curl -sS --fail-with-body --noproxy '*' --retry 5 --retry-connrefused \
        -H @<(echo "Authorization: Bearer ${token-}") --data-binary @- "$url/v1/am/$1") || {
        echo "$0: $1: $reply" >&2
        return 1
    }
    tail -n 1 <<<"$reply" # the answers to failed tries come before it
}

if [[ $# -ge 2 && $1 == http*://* ]]; then
    url=${1%/} count=${3-6}
    token=$(call token <"$2" | jq -r .token)
elif [[ -f ${1-} ]]; then
    url=$(jq -r .http "$1") count=${2-6}
    # Each of the demo's tokens files serves one run; a spent one is refused.
    while read -r file; do
        token=$(base64 -w 0 "$file")
        call register <<<'{}' >/dev/null 2>&1 && break
    done < <(jq -r '.tokens[]' "$1")
else
    echo "usage: $0 READY_JSON [COUNT], or $0 URL TOKENS_FILE [COUNT]" >&2
    exit 2
fi

reply=$(call register <<<'{}')
jq -r '"\(.application) is registered in queue \(.queue)"' <<<"$reply"

changes=$(jq -n --argjson count "$count" '{add: [{
    id: 1, count: $count, memory_mb: 1024, vcores: 1,
    rules: [{kind: "spread", scope: "host"}]
}]}')
granted=0 rejected=0
while ((granted < count && rejected == 0 && SECONDS < 120)); do
    reply=$(jq --argjson changes "$changes" '{response_id} + $changes' <<<"$reply" | call allocate)
    changes='{}'
    token=$(jq -r '.token // empty' <<<"$reply" | grep . || echo "$token")
    jq -r '.granted[] | "\(.id) on \(.host)"' <<<"$reply"
    jq -r '.rejected[] | "rejected: \(.reason)"' <<<"$reply" >&2
    granted=$((granted + $(jq '.granted | length' <<<"$reply")))
    rejected=$(jq '.rejected | length' <<<"$reply")
    sleep 0.2
done

status=failed
((granted < count)) || status=succeeded
while reply=$(call finish <<<"{\"status\": \"$status\"}") || exit; do
    [[ $(jq .finished <<<"$reply") == true ]] && break
    sleep 0.2
done
echo "$status with $granted of $count containers"
[[ $status == succeeded ]]
