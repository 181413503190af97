"""SeaweedFS, with the bucket `kingmaker`."""

import os
from collections.abc import Mapping

from pyarrow import fs

from infra.stack.programs import program
from infra.stack.state import Stack

SERVERS = ("seaweedfs",)
BUCKET = "kingmaker"


def variables(stack: Stack) -> dict[str, str]:
    endpoint = f"http://{stack.host('seaweedfs')}:{stack.port('s3.port')}"
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": stack.secret("s3-key"),
        "AWS_SECRET_ACCESS_KEY": stack.secret("s3-secret"),
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def start(stack: Stack, environment: Mapping[str, str]) -> None:
    (stack.folder / "s3").mkdir(0o700, exist_ok=True)
    ports = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    command = [
        program("weed"),
        "-logtostderr",
        "server",
        "-s3",
        "-dir=s3",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        f"-s3.ip.bind={stack.host('seaweedfs')}",
        *(f"-{name}={stack.port(name)}" for name in ports),
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        "-volume.preStopSeconds=0",  # no other server has to hear of it
        "-master.volumeSizeLimitMB=1024",
        "-volume.max=1000",
    ]
    stack.start("seaweedfs", command, environment)  # it takes its one user's keys from the variables
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    store = fs.S3FileSystem(
        access_key=environment["AWS_ACCESS_KEY_ID"],
        secret_key=environment["AWS_SECRET_ACCESS_KEY"],
        region=environment["AWS_DEFAULT_REGION"],
        endpoint_override=environment["AWS_ENDPOINT_URL"],
        allow_bucket_creation=True,
    )

    def writable() -> bool:
        store.create_dir(BUCKET)
        with store.open_output_stream(f"{BUCKET}/ready") as stream:
            stream.write(b"ready")
        store.delete_file(f"{BUCKET}/ready")
        return True

    stack.wait("seaweedfs", writable)
