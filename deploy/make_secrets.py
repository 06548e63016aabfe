"""Write the secrets that docker-compose.yml needs. Those already in the file are kept."""

import argparse
import ipaddress
import os
import secrets
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--cluster",
        metavar="ADDRESS",
        type=ipaddress.IPv4Address,
        help="offer Redis and S3 to other machines, at this address of this one",
    )
    arguments = parser.parse_args()
    lines = arguments.file.read_text().splitlines() if arguments.file.exists() else []
    values = dict(line.split("=", 1) for line in lines if "=" in line)

    fresh = {
        "EIGENPRESS_API_KEYS": f"default:{secrets.token_hex(24)}",
        "REDIS_PASSWORD": secrets.token_hex(24),
        "S3_SECRET": secrets.token_hex(24),
    }
    changes = {name: secret for name, secret in fresh.items() if not values.get(name)}
    values |= changes
    store = f"s3://eigenpress:{values['S3_SECRET']}@eigenpress?endpoint=http://{{}}:8333"
    if address := arguments.cluster:
        profiles = {"cluster", *filter(None, values.get("COMPOSE_PROFILES", "").split(","))}
        changes["COMPOSE_PROFILES"] = ",".join(sorted(profiles))
        changes["CLUSTER_ADDRESS"] = str(address)
        changes["EIGENPRESS_STORE_URL"] = store.format("s3")

    lines = [line for line in lines if line.partition("=")[0] not in changes]
    lines += [f"{name}={value}" for name, value in changes.items()]
    os.umask(0o077)
    arguments.file.write_text("\n".join(lines) + "\n")

    print(f"The API key is in {arguments.file}, after the colon in EIGENPRESS_API_KEYS.")
    if address:
        broker = f"redis://:{values['REDIS_PASSWORD']}@{address}:6379/0"
        print("After `make up`, another machine joins with:\n")
        print(f"EIGENPRESS_BROKER_URL='{broker}' \\")
        print(f"EIGENPRESS_STORE_URL='{store.format(address)}' \\")
        print("eigenpress worker")


if __name__ == "__main__":
    main()
