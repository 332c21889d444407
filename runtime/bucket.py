"""An S3-compatible store, through Arrow's filesystem."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

_ATTEMPTS, _CONNECT_SECONDS, _SILENT_SECONDS = 4, 3, 10
_RESTING_SECONDS = 20
"""After a failure, which has taken several attempts, so that a run that is ending does not wait at every file."""


class Bucket:
    """It takes the endpoint and the region to other nodes, but no keys: each node has its own."""

    def __init__(self) -> None:
        self._endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        self._region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        self._failure: tuple[float, str] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"_endpoint": self._endpoint, "_region": self._region, "_failure": None}

    def read(self, path: str) -> bytes:
        """Arrow asks for the size and then for the content, so a file that is replaced in between would be torn."""
        with self._asking(path) as key:
            file = self._files.open_input_file(key)
            while True:
                content, version = file.read(), file.metadata().get("ETag")
                if (file := self._files.open_input_file(key)).metadata().get("ETag") == version:
                    return bytes(content)

    def write(self, path: str, content: bytes, durable: bool) -> None:
        with self._asking(path, insists=durable) as key, self._files.open_output_stream(key, compression=None) as file:
            file.write(content)

    def exists(self, path: str) -> bool:
        with self._asking(path) as key:
            return bool(self._files.get_file_info(key).type.name != "NotFound")

    def names(self, path: str) -> list[str]:
        from pyarrow.fs import FileSelector

        with self._asking(path) as key:
            return [each.base_name for each in self._files.get_file_info(FileSelector(key, allow_not_found=True))]

    def remove(self, path: str) -> None:
        with self._asking(path) as key:
            if (kind := self._files.get_file_info(key).type.name) != "NotFound":
                (self._files.delete_file if kind == "File" else self._files.delete_dir)(key)

    @cached_property
    def _files(self) -> Any:
        from pyarrow.fs import AwsStandardS3RetryStrategy, S3FileSystem

        return S3FileSystem(
            endpoint_override=self._endpoint,
            region=self._region,
            connect_timeout=_CONNECT_SECONDS,
            request_timeout=_SILENT_SECONDS,
            retry_strategy=AwsStandardS3RetryStrategy(_ATTEMPTS),
            allow_delayed_open=True,  # a small file is then one request
        )

    @contextmanager
    def _asking(self, path: str, *, insists: bool = False) -> Iterator[str]:
        if not insists and self._failure and time.monotonic() < self._failure[0]:
            raise OSError(self._failure[1])
        try:
            yield path.removeprefix("s3://")
            self._failure = None
        except FileNotFoundError:
            raise
        except (OSError, ValueError) as error:
            cause = f"{self._endpoint or 'S3'}: {str(error).rpartition('AWS Error ')[2].rstrip('.')}"
            if "NETWORK_CONNECTION" in cause:
                cause = f"the store is unreachable at {cause}"
                self._failure = time.monotonic() + _RESTING_SECONDS, cause
            elif "ACCESS" in cause or "SIGNATURE" in cause:
                cause += "; the launcher and each node need AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a role"
            raise OSError(cause) from None
