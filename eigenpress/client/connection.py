"""Requests to the service, sent again while the fault is one that passes."""

import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import httpx

from eigenpress.client.progress import Progress
from eigenpress.errors import JobNotFoundError, JobStateError, OptionError, ServiceError

Answer = TypeVar("Answer")

_PASSING = {408, 429, 502, 503, 504, 507}
_LONGEST_PAUSE = 10
# Enough for a service that is just starting, and soon enough to point out a wrong address.
_FIRST_CONTACT_SECONDS = 3


class TooLargeError(ServiceError):
    """The service, or a proxy before it, takes no request of this size."""

    code = "over_limit"


_REFUSALS = {
    400: OptionError,
    404: JobNotFoundError,
    409: JobStateError,
    413: TooLargeError,
    422: OptionError,
}


class Connection:
    def __init__(
        self, url: str, api_key: str | None, timeout: float, patience: float, progress: Progress
    ) -> None:
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise OptionError("an API key has only printable ASCII characters")
        address = _checked_address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.progress, self._patience, self._reached = progress, patience, False
        self._http = httpx.Client(
            base_url=f"{str(address).rstrip('/')}/v1/",
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=timeout,
        )

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, **request: Any) -> Any:
        return self.send(self._parsed, method, path, **request)

    def items(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Every item of a paged listing."""
        while True:
            page = self.json("GET", path, params=query)
            yield from page["items"]
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    def send(
        self, take: Callable[[httpx.Response], Answer], method: str, path: str, **request: Any
    ) -> Answer:
        """`take` reads a good answer's body. It is called afresh if that breaks off."""
        failing_since, pause, last_fault = None, 0.25, None
        while True:
            try:
                with self._http.stream(method, path, **request) as response:
                    self._reached = True
                    if response.is_success:
                        return take(response)
                    fault = self._fault_of(response)
                    if response.status_code not in _PASSING:
                        raise self._refusal(response, fault)
                    if (asked := response.headers.get("Retry-After", "")).isdecimal():
                        pause = max(int(asked), 0.25)
                    if response.status_code == 429:  # A full backlog drains, however long it takes.
                        failing_since = None
            except httpx.RequestError as error:
                fault = f"no answer from {self.url} ({error or type(error).__name__})"
            failing_since = failing_since or time.monotonic()
            self._give_up_if_late(time.monotonic() - failing_since, fault)
            if fault != last_fault:
                self.progress.note(f"Trying again: {fault}")
            time.sleep(pause)
            pause, last_fault = min(2 * pause, _LONGEST_PAUSE), fault

    def _give_up_if_late(self, seconds: float, fault: str) -> None:
        if not self._reached and seconds >= min(_FIRST_CONTACT_SECONDS, self._patience):
            raise ServiceError(f"{fault}. Is `eigenpress serve` running there?")
        if seconds >= self._patience:
            raise ServiceError(f"gave up after {seconds:.0f} s: {fault}")

    def _parsed(self, response: httpx.Response) -> Any:
        response.read()
        try:
            return response.json()
        except ValueError as error:
            raise ServiceError(f"{self.url} does not answer like an Eigenpress service") from error

    def _fault_of(self, response: httpx.Response) -> str:
        detail = _is_problem(response) and self._parsed(response).get("detail")
        if detail and detail != response.reason_phrase:
            return str(detail)
        return f"{self.url} answered {response.status_code} {response.reason_phrase}"

    @staticmethod
    def _refusal(response: httpx.Response, fault: str) -> Exception:
        status = response.status_code
        if status == 401:
            return ServiceError(f"{fault} (give a key with --api-key or EIGENPRESS_API_KEY)")
        if _is_problem(response) or status == 413:
            return _REFUSALS.get(status, ServiceError)(fault)
        return ServiceError(fault)


def _is_problem(response: httpx.Response) -> bool:
    return bool(response.headers.get("Content-Type", "").startswith("application/problem+json"))


def _checked_address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    except httpx.InvalidURL:
        pass
    raise OptionError("the service's address looks like http://127.0.0.1:8000")
