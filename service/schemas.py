"""The shapes of requests and answers."""

from dataclasses import fields
from datetime import datetime
from typing import Any, Generic, Self, TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from eigenpress.errors import OptionError
from eigenpress.jobs.records import Progress
from eigenpress.options import Options
from eigenpress.report import Report
from eigenpress.service.problems import describe_invalid

T = TypeVar("T")


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid")

    keep_inputs: bool = Field(True, description="Keep the uploads, for previews and retries.")
    reconstructions: bool = Field(True, description="Store each image as it decodes.")
    open: bool = Field(False, description="Take more parts until the job is sealed.")

    @classmethod
    def parse(cls, pairs: list[tuple[str, str]]) -> Self:
        given: dict[str, str] = {}
        for name, value in pairs:
            if name == "files":
                raise OptionError("each of `files` needs a filename; with curl, write files=@PATH")
            if given.setdefault(name, value) != value:
                raise OptionError(f"{name!r} is given twice")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise OptionError(describe_invalid(error.errors())) from error

    def options(self) -> Options:
        return Options(**self.model_dump(exclude=set(_Form.model_fields)))


def _fields_of(record: type, **changes: Any) -> dict[str, Any]:
    """A dataclass's fields as pydantic wants them; a change of None drops one."""
    hints = get_type_hints(record)
    found = {f.name: (hints[f.name], getattr(record, f.name, None)) for f in fields(record)}
    return {name: value for name, value in (found | changes).items() if value is not None}


JobForm: type[_Form] = create_model("JobForm", __base__=_Form, **_fields_of(Options))

ImageReport = create_model(
    "ImageReport",
    n=(int, Field(description="Counts from 0 in upload order, by part.")),
    files=(dict[str, str], Field(description="A path to save each stored file under.")),
    thumbnail=(bool, ...),
    **_fields_of(Report, measure_ssim=None, ssim=(float | None, None)),
)


class Job(Progress):
    id: str
    created: datetime
    options: dict[str, Any]
    keep_inputs: bool
    reconstructions: bool
    workers: int = Field(description="Processes that can run this job.")
    workers_starting: int = Field(description="Processes that are still loading or compiling.")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The `cursor` of the following page.")


class ImagePage(Page[ImageReport]):  # type: ignore[valid-type]
    total: int = Field(description="How many finished images have the status asked for.")


def form_body(with_options: bool) -> dict[str, Any]:
    """The OpenAPI request body of an upload, which FastAPI cannot see since it is streamed."""
    file = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    properties: dict[str, Any] = {"files": {"type": "array", "items": file}}
    if with_options:
        for name, schema in JobForm.model_json_schema()["properties"].items():
            optional = type(None) in get_args(JobForm.model_fields[name].annotation)
            properties[name] = schema["anyOf"][0] if optional else schema
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    content = {"multipart/form-data": {"schema": schema}}
    return {"requestBody": {"required": True, "content": content}}
