"""An agent loop against `donegate serve`. It believes only what the pinned key has signed.

Usage: DONEGATE_TOKEN=... python3 agent.py URL KEY.pem, in the folder of the served contract.
Needs the `cryptography` package.
"""

import base64
import json
import os
import secrets
import sys
import urllib.request
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

CONTRACT = "sales-report"
MAX_TURNS = 5


def agent_turn(prompt: str) -> str:
    """A script in place of a model. It does a part of the job, and the rest when told what is missing."""
    report = {"title": "Sales", "total": 42} if "$.total" in prompt else {"title": "Sales"}
    Path("report.json").write_text(json.dumps(report))
    return "Done!"


def tick(server: str, key: Ed25519PublicKey) -> tuple[str, str]:
    """Gives the signed verdict, and what is left to do."""
    nonce = secrets.token_hex(16)
    request = urllib.request.Request(
        f"{server}/v1/ticks",
        data=json.dumps({"contract": CONTRACT, "nonce": nonce}).encode(),
        headers={"Authorization": f"Bearer {os.environ['DONEGATE_TOKEN']}"},
    )
    with urllib.request.urlopen(request) as response:
        answer = json.load(response)

    envelope = json.loads(answer["receipt"].splitlines()[-1])
    kind, payload = envelope["payloadType"].encode(), base64.b64decode(envelope["payload"])
    signed = b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload)
    key.verify(base64.b64decode(envelope["signatures"][0]["sig"]), signed)
    verdict = json.loads(payload)["predicate"]
    if (verdict["nonce"], verdict["contract"]["name"]) != (nonce, CONTRACT):
        sys.exit("the receipt is not the answer to this request")
    return verdict["verdict"], answer["summary"]


def main(server: str, key_file: str) -> None:
    key = load_pem_public_key(Path(key_file).read_bytes())
    if not isinstance(key, Ed25519PublicKey):
        sys.exit(f"{key_file} is not from `donegate key show`")
    prompt = "Write the sales report."
    for _ in range(MAX_TURNS):
        print(f"> {prompt}\nagent: {agent_turn(prompt)}\n")
        verdict, prompt = tick(server, key)
        if verdict == "done":
            print("done, and verified")
            return
    sys.exit(f"not done after {MAX_TURNS} turns")


if __name__ == "__main__":
    main(*sys.argv[1:])
